from jetty_watchdog.commands.limits import propose


def test_a_proposal_gives_every_page_room_in_few_rules_and_keeps_today_s():
    def timing(pattern, longest):
        return {"method": "GET", "pattern": pattern, "requests": 1, "longest": longest}

    few = propose([timing("/a", 0.4), timing("/b/*", 90)], ["/events=off", "GET /b/*=1h"])
    assert (few.request_time_limit, few.time_limits) == ("3s", "/events=off, GET /b/*=5m")
    many = propose([timing(f"/p{n}", n) for n in range(1, 21)], [])
    assert many.request_time_limit == "30s"
    assert many.time_limits.count("=") == 10
