"""The site keeps serving while the database, the sidecar or Docker fails."""

import re

import pytest

from harness import java
from harness.docker_proxy import DockerProxy
from harness.load import Load
from harness.own_engine import own_engines
from harness.stack import Stack, run
from harness.waiting import wait_for

slow = pytest.mark.slow

# The calls of a replacement that change something, in order.
STEPS = [
    r"POST \S+/rename",
    r"POST \S+/stop",
    r"POST \S+/create",
    r"POST \S+/connect",
    r"DELETE ",
    r"POST \S+/start",
]


def assert_right_pool(stack, without):
    workers = stack.wait_until_whole(without=without)
    assert sorted(workers.values()) == [stack.name("jetty", n) for n in (1, 2, 3)]
    for worker in workers:
        assert len(stack.docker.inspect_container(worker)["NetworkSettings"]["Networks"]) == 2


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        ("stop", "start"),
        pytest.param("pause", "unpause", marks=slow),
        pytest.param("kill", "start", marks=slow),
    ],
)
def test_without_the_database_workers_are_replaced_and_scaled_and_incidents_kept(
    stack, fault, cure
):
    victim, *others = stack.workers()
    with Load(stack):
        stack.cli(fault, stack.name("db"))
        stack.overrun(victim)
        assert stack.wait_until_whole(without=[victim]).keys() > set(others)
        for size in (4, 3):
            stack.compose("scale", f"jetty={size}")
            stack.wait_until_whole(size)

        stack.cli(cure, stack.name("db"))
        stack.wait_for_database()
        query = (
            "select cause, lost, occurred_at < now() - seconds * interval '1s' from incidents"
            f" where container = '{victim}' and seconds is not null"
        )
        assert wait_for(lambda: stack.sql(query)) == "overrun|0|t"
    assert stack.log().count("is dead") == 1


def test_the_site_serves_with_neither_sidecar_nor_database_and_after_a_restart_of_apache(stack):
    workers = stack.workers()
    with Load(stack):
        stack.compose("stop", "sidecar", "db")

    for helpers in ([], ["db", "sidecar"]):
        for service in helpers:
            stack.docker.start(stack.name(service))
        stack.forget_log()
        stack.docker.restart(stack.name("apache"))
        wait_for(lambda: "resuming normal operations" in stack.log("apache"))
        assert stack.serving() == workers.keys()


@slow
def test_a_second_sidecar_stands_by_and_takes_over(stack):
    first, second = stack.name("sidecar"), stack.name("sidecar", 2)
    stack.compose("scale", "--no-deps", "sidecar=2")
    wait_for(lambda: b"stands by" in stack.docker.logs(second))
    victim, next_victim, _ = stack.workers()
    with Load(stack):
        stack.overrun(victim)
        assert_right_pool(stack, without=[victim])
        assert len(stack.docker.logs(second).splitlines()) == 1

        stack.docker.kill(first)
        stack.overrun(next_victim)
        assert_right_pool(stack, without=[next_victim])
    stack.docker.remove_container(second, force=True)
    stack.docker.start(first)


@slow
def test_a_stalled_sidecar_shows_as_unhealthy_and_recovers(own_stack):
    stack, victim = own_stack, min(own_stack.workers())

    def health():
        return stack.docker.inspect_container(stack.name("sidecar"))["State"]["Health"]["Status"]

    with Load(stack):
        stack.signal(stack.name("sidecar"), "jetty-watchdog", "STOP")
        stack.overrun(victim)
        wait_for(lambda: health() == "unhealthy")
        assert victim in stack.workers()
        assert_right_pool(stack, without=[victim])
    wait_for(lambda: health() == "healthy")


@pytest.fixture
def proxied(new_stack, shop):
    with DockerProxy() as proxy:
        stack = new_stack(
            WEBAPPS=shop, REQUEST_TIME_LIMIT=2, DRAIN_LIMIT="8s", DOCKER_SOCKET=proxy.path
        )
        stack.up()
        yield stack, proxy


@slow
def test_a_sidecar_killed_after_any_step_leaves_no_twin_and_no_gap(proxied):
    stack, proxy = proxied
    moments = [(STEPS[0], "hang"), (STEPS[1], "abandon"), *((step, "lose") for step in STEPS)]
    with Load(stack):
        for step, fault in moments:
            victim = min(stack.workers())
            sprung = proxy.trap(step, fault)
            stack.overrun(victim)
            assert sprung.wait(60), step
            stack.docker.kill(stack.name("sidecar"))
            stack.docker.start(stack.name("sidecar"))
            assert_right_pool(stack, without=[victim])
    assert stack.sql("select count(*) from incidents") == str(len(moments))


@slow
def test_a_docker_call_that_goes_wrong_ends_in_a_right_pool(proxied):
    stack, proxy = proxied
    calls = [r"GET \S+/containers/json", *STEPS]
    faults = ["hang", "lose", "hang", "lose", "fail", "lose", "fail"]
    with Load(stack):
        for step, fault in [
            *zip(calls, faults, strict=True),
            (STEPS[1], "fail"),
            (STEPS[2], "fail"),
        ]:
            victim, name = min(stack.workers().items())
            sprung = proxy.trap(step, fault)
            stack.flag(name)
            assert_right_pool(stack, without=[victim])
            assert sprung.is_set(), step

        proxy.break_event_streams()
        stack.compose("scale", "jetty=2")
        stack.wait_until_whole(2)
        wait_for(lambda: proxy.event_streams)
    assert stack.docker.inspect_container(stack.name("sidecar"))["RestartCount"] == 0


@slow
def test_a_replacement_keeps_the_image_when_its_tag_moves_or_goes(new_stack, shop):
    stack = new_stack(WEBAPPS=shop)
    tag = f"{stack.project}-jetty"
    run("docker", "tag", "jetty-watchdog/jetty", tag)
    stack.override({"jetty": {"image": tag}})
    stack.up()
    image = stack.docker.inspect_image(tag)["Id"]
    changes = [("tag", "jetty-watchdog/db", tag), ("rmi", tag)]
    with Load(stack):
        for change, (victim, name) in zip(changes, stack.workers().items(), strict=False):
            stack.cli(*change)
            stack.flag(name)
            assert_right_pool(stack, without=[victim])
            assert stack.docker.inspect_container(name)["Image"] == image


@slow
def test_a_worker_whose_image_was_removed_by_force_is_restarted(new_stack, shop):
    with DockerProxy() as proxy:
        stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, DOCKER_SOCKET=proxy.path)
        tag = f"{stack.project}-jetty"
        scratch = run("docker", "create", "jetty-watchdog/jetty").stdout.strip()
        run("docker", "commit", scratch, tag)
        run("docker", "rm", scratch)
        stack.override({"jetty": {"image": tag}})
        stack.up()
        before = stack.workers()

        sprung = proxy.trap(STEPS[2], "hang")
        stack.flag(stack.name("jetty"))
        assert sprung.wait(60)
        run("docker", "rmi", "--force", "--no-prune", stack.docker.inspect_image(tag)["Id"])

        stack.wait_for_log(r"(?s)is gone, so it is restarted.*SUCCESS .* restarted in")
        assert stack.wait_until_whole(1) == before


@slow
def test_a_jump_of_the_wall_clock_changes_nothing(new_stack, shop, tmp_path):
    folder = java.produce(
        "apt-get update -qq && apt-get install -qq libfaketime"
        " && cp /usr/lib/*/faketime/libfaketimeMT.so.1 /out/faketime.so",
        tmp_path / "faketime",
    )
    folder.chmod(0o755)
    (folder / "offset").write_text("+0")
    faked = {
        "volumes": [f"{folder}:/faketime:ro"],
        "environment": {
            "LD_PRELOAD": "/faketime/faketime.so",
            "FAKETIME_TIMESTAMP_FILE": "/faketime/offset",
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        },
    }
    override = {"jetty": faked, "sidecar": faked}
    stack = new_stack(override=override, WEBAPPS=shop, REQUEST_TIME_LIMIT=3)
    stack.up()
    hours = set()
    with Load(stack):
        for offset in ("+5h", "-5h"):
            victim, *others = stack.workers()
            stack.forget_log()
            (folder / "offset").write_text(offset)
            stack.overrun(victim)
            assert stack.wait_until_whole(without=[victim]).keys() > set(others)
            hour, seconds = stack.wait_for_log(r"(\d\d):\S+ SUCCESS .* in ([\d.]+)s").groups()
            assert float(seconds) < 600
            hours.add(hour)
    assert len(hours) == 2


@slow
def test_an_engine_restart_and_a_cold_boot_in_a_replacement_end_in_a_whole_pool(shop, tmp_path):
    with own_engines() as [engine]:
        stack = Stack(
            tmp_path,
            engine=engine.socket,
            HTTP_BIND=engine.address,
            WEBAPPS=shop,
            DRAIN_LIMIT="20s",
        )
        print("Engine", stack.docker.version()["Version"], "API", stack.docker.api_version)
        stack.up()
        for go_down in (engine.stop, engine.cut_power):
            victim, name = min(stack.workers().items())
            with stack.drip(victim, count=8, ms=1000) as in_flight:
                stack.flag(name)
                wait_for(lambda: any(each.endswith(".dead") for each in stack.workers().values()))
                go_down()
                in_flight.close()
            stack.forget_log()
            engine.start()

            wait_for(lambda: re.search(r"\(3 of 3 serving\)", stack.log()), timeout=120)
            assert_right_pool(stack, without=[victim])

        # TEST_DOCKERD can name another version, so this also covers the rest of the API's use.
        for arguments in ([], ["--rollback"]):
            old = stack.workers()
            stack.deploy(*arguments)
            stack.wait_until_whole(without=old)
        stack.watchdog("doctor")
        stack.destroy()


@slow
def test_containers_that_start_in_another_order_on_other_addresses_find_each_other(own_stack):
    stack = own_stack
    names = [each["Names"][0][1:] for each in stack.containers() if each["State"] == "running"]
    names.remove(stack.name("dashboard"))

    def address(name):
        return tuple(map(int, stack.address(name).split(".")))

    before = {name: address(name) for name in names}
    stack.cli("kill", *names)
    for name in sorted(names, key=before.get, reverse=True):
        stack.docker.start(name)
    assert all(address(name) != before[name] for name in names)
    stack.forget_log()
    stack.wait_for_log(r"\(3 of 3 serving\)")
    with Load(stack):
        assert_right_pool(stack, without=[])
