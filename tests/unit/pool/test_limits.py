import pytest

from jetty_watchdog.evidence.pages import pattern_of
from jetty_watchdog.pool.limits import Page, PageTiming, propose


def timed(path, longest, method="GET", count=1000):
    return PageTiming(method, pattern_of(path), count, longest)


def proposal(*timings, rules=(), route="", context_paths=("",)):
    return propose(timings, rules, route, context_paths)


def test_a_proposal_gives_every_page_room_in_few_rules_and_keeps_today_s():
    few = proposal(timed("/a", 0.4), timed("/b/7", 90), rules=["/events=off", "GET /b/*=1h"])
    assert (few.request_time_limit, few.time_limits) == ("3s", "/events=off, /b/*=5m")
    many = proposal(*(timed(f"/p{n}", n) for n in range(1, 21)))
    assert many.request_time_limit == "30s"
    assert many.time_limits.count("=") == 10


def test_a_slow_page_with_a_number_in_its_name_gets_a_rule_of_its_own():
    made = proposal(timed("/report2024.pdf", 100))
    assert (made.request_time_limit, made.time_limits) == ("3s", "/report2024.pdf=5m")
    assert made.warnings == []


@pytest.mark.parametrize(
    ("pattern", "site"),
    [
        ("/*", {}),
        ("/*", {"context_paths": None}),
        ("/shop/*", {"context_paths": ["", "/shop"]}),
        ("/shop/*", {"context_paths": None}),
        ("/our/news/*", {"route": "/our/news", "context_paths": None}),
        ("/news/*", {"route": "/news/2024", "context_paths": ["/news/2024"]}),
    ],
)
def test_no_rule_covers_a_whole_site_application_or_route(pattern, site):
    made = proposal(PageTiming("GET", pattern, 1000, 100), **site)
    assert (made.request_time_limit, made.time_limits) == ("3s", "")
    [warning] = made.warnings
    assert warning.startswith(f"A page in {pattern} took 100.0s and needs 5m. No rule")
    assert proposal(PageTiming("GET", pattern, 1000, 0.5), **site).warnings == []


def test_a_folder_inside_an_application_gets_its_rule():
    for context_paths in (["/shop"], None):
        made = proposal(timed("/shop/orders/7", 100), context_paths=context_paths)
        assert made.time_limits == "/shop/orders/*=5m"


def test_a_small_sample_is_called_that():
    [warning] = proposal(timed("/a", 0.2, count=15), timed("/b", 0.2, count=5)).warnings
    assert warning.startswith("The sample is too small to rely on: 20 of")


def test_the_methods_of_one_page_share_a_rule():
    timings = timed("/edit", 9, count=700), timed("/edit", 0.2, "POST", count=400)
    made = proposal(*timings, rules=["POST /edit=1s", "PUT /edit=1h"])
    assert made.evidence == [Page("/edit", 1100, 9, "30s")]
    assert made.time_limits == "PUT /edit=1h, /edit=30s"


def test_a_page_whose_limit_is_off_stays_so():
    assert proposal(timed("/live/news", 9), rules=["/live/*=off"]).time_limits == "/live/*=off"


@pytest.mark.parametrize("rule", ["/api/*=1.5s", "GET *.jsp=1s", "/*=2s"])
def test_a_page_gets_its_room_also_under_a_tighter_rule(rule):
    made = proposal(timed("/api/a.jsp", 0.9, "HEAD"), rules=[rule])
    assert made.time_limits == f"{rule}, /api/a.jsp=3s"


def test_signs_that_would_break_the_setting_are_encoded():
    made = proposal(timed("/a,b=$c%20%23d", 9), rules=["POST /100% x;y=1m30s"])
    assert made.time_limits == "POST /100%25%20x%3By=1m30s, /a%2Cb%3D%24c%20%23d=30s"
