"""A Swarm of one node. test_swarm_nodes.py has three."""

import json
import re

import pytest

from harness.load import Load
from harness.stack import LEDGER
from harness.stamped import StampedImages
from harness.swarm import SwarmStack, own_swarm
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import put_version, versions

slow = pytest.mark.slow
QUICK_START = "-XX:TieredStopAtLevel=1"


@pytest.fixture(scope="module")
def nodes():
    with own_swarm() as nodes:
        yield nodes


@pytest.fixture
def new_stack(nodes, tmp_path):
    stacks = []

    def make(**settings):
        defaults = {"JAVA_OPTIONS": QUICK_START, "POOL_SIZE": 2, "REQUEST_TIME_LIMIT": "2s"}
        stacks.append(SwarmStack(tmp_path, nodes, **defaults | settings))
        return stacks[-1]

    yield make
    for stack in stacks:
        print(
            stack.log(), stack.cli("stack", "ps", "--no-trunc", stack.project, check=False).stdout
        )
        stack.destroy()


def test_a_stack_replaces_scales_and_updates_with_nothing_lost(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, JAVA_OPTIONS=QUICK_START + " -Dtyped={{.Node.ID}}$x")
    stack.up()
    victim, name = min(stack.wait_until_whole(2).items())
    stack.wait_for_database()
    visitor = Visitor(stack)
    assert stack.request("/do/property?name=typed").text == "{{.Node.ID}}$x"

    with Load(stack):
        # A worker that has started before the database finds it a little later.
        stored = "select count(*) > 0 from sessions"
        wait_for(lambda: visitor.text("/do/visit", on=victim) and stack.sql(stored) == "t")
        visits = int(visitor.text("/do/visit"))
        assert [visitor.request("/do/loop").status for _ in range(2)] == [504, 503]
        stack.wait_for_log(rf"{name} replaced in \S+, no request lost \(2 of 2 serving\)")
        assert int(visitor.text("/do/visit")) == visits + 1

        stack.service("scale", "--detach", f"{stack.name('jetty')}=3")
        old = stack.wait_until_whole(3, without=[victim])

        put_version(shop, folder, "two")
        stack.up()
        stack.wait_until_whole(2, without=old)
    assert versions(stack, 2) == {"two"}
    assert int(visitor.text("/do/visit")) == visits + 2
    assert stack.log().count(" is dead: ") == 1
    assert "has ended" not in stack.log()
    assert "shop.Runaways.loop" in stack.watchdog("incidents", "1").stdout
    assert stack.sql("select log like '%Draining%' from incidents") == "t"
    stack.watchdog("doctor")

    published = stack.service("ls", "--quiet").split()
    services = {s["Spec"]["Name"]: s for s in json.loads(stack.service("inspect", *published))}
    assert [
        name for name, each in services.items() if each["Spec"]["EndpointSpec"].get("Ports")
    ] == [stack.name("apache")]
    limits = [services[stack.name(n)]["Spec"]["TaskTemplate"] for n in ("apache", "jetty")]
    assert [each["Resources"]["Limits"]["Pids"] for each in limits] == [10000, 4096]
    networks = stack.cli("network", "ls", "-q", f"--filter=name={stack.project}").stdout.split()
    inspected = json.loads(stack.cli("network", "inspect", *networks).stdout)
    assert ["encrypted" in each["Options"] for each in inspected] == [True] * 5
    assert len(services[stack.name("sidecar")]["Spec"]["TaskTemplate"]["Networks"]) == 5
    knock = "for p in apache/{8080,8081} sidecar/8007; do (: </dev/tcp/$p) && echo $p; done"
    assert stack.shell(min(stack.workers()), knock, check=False).stdout == "apache/8080\n"


@slow
def test_crashes_a_freeze_and_a_bad_update_are_explained(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, WORKER_MEMORY="256m")
    stack.up()
    stack.wait_until_whole(2)
    stack.wait_for_database()
    with Load(stack) as load:
        for harm in (
            lambda victim: stack.request("/do/fill-container", on=victim),
            lambda victim: stack.signal(victim, "java", "STOP"),
            stack.replace,
        ):
            load.expect_crash(victim := min(stack.workers()))
            harm(victim)
            stack.wait_until_whole(2, without=[victim])
    closed = "select cause from incidents where seconds is not null order by id"
    wait_for(lambda: stack.sql(closed).splitlines() == ["oom killed", "frozen", "flagged"])

    old = stack.workers()
    put_version(shop, folder, "two", broken=True)
    with Load(stack):
        stack.up()
        state = "--format={{with .UpdateStatus}}{{.State}}{{end}}"
        wait_for(
            lambda: "rollback_completed" in stack.service("inspect", state, stack.name("jetty"))
        )
    stack.wait_for_log("cannot start, and Docker keeps trying: The application failed to start")
    assert stack.wait_until_whole(2) == old
    assert versions(stack, 2) == {"one"}


@slow
def test_tasks_get_successors_and_a_rollback_works_after_rebuilds(new_stack, shop, tmp_path):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1)
    images = StampedImages(stack, tmp_path / "images", jetty="jetty")

    def next_worker(*without):
        [worker] = stack.wait_until_whole(1, without=without)
        return worker

    first = images.build("one")
    stack.up()
    wait_for(lambda: "kept" in stack.cli("inspect", "--format={{.RepoTags}}", first).stdout)
    images.build("two")
    stack.replace(worker := next_worker())
    assert images.of(worker := next_worker(worker)) == {"one"}

    stack.up()
    assert images.of(worker := next_worker(worker)) == {"two"}
    images.build("three")
    state = "--format={{.UpdateStatus.State}}"
    wait_for(lambda: stack.service("inspect", state, stack.name("jetty")) == "completed\n")
    stack.service("rollback", "--detach", stack.name("jetty"))
    assert images.of(next_worker(worker)) == {"one"}


@slow
def test_a_worker_that_fails_to_start_is_tried_ever_more_rarely(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, REQUEST_TIME_LIMIT="soon")
    stack.up()
    stack.wait_for_log("REQUEST_TIME_LIMIT=soon is not a duration")

    def waits_8s():
        listed = (stack.cli("top", each, check=False).stdout for each in stack.workers())
        return any("sleep 8" in each for each in listed)

    wait_for(waits_8s, 120)
    assert stack.log().count("cannot start") == 1


@slow
def test_two_pools_on_the_operators_database_outlive_the_stacks_removal(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "shop")
    put_version(shop, folder, "blog", name="blog.war")
    entrypoint = [*LEDGER["entrypoint"][:2], LEDGER["entrypoint"][2].replace(" && ", "; ", 1)]
    ledger = LEDGER | {"entrypoint": entrypoint, "volumes": ["db:/var/lib/postgresql"]}
    stack = new_stack(
        WEBAPPS=folder,
        POOL_SIZE=1,
        examples=["blog.yml"],
        override={"ledger": ledger, "blog": {"deploy": {"replicas": 1}}},
        DATABASE_URL="postgresql://postgres@ledger/postgres",
    )
    visitor = Visitor(stack, "/blog")

    def up():
        stack.up()
        stack.wait_until_whole(1)
        stack.wait_until_whole(1, pool="blog", prefix="/blog")

    def sessions():
        count = "select count(*) from sessions"
        return stack.inside("ledger", "psql", "-Atc", count, check=False).stdout.strip()

    up()
    assert not re.search(r"_db\b", stack.service("ls"))
    assert [stack.request(f"{at}/version.txt").text for at in ("", "/blog")] == ["shop", "blog"]
    assert stack.request("/do/write?file=kept", "PUT", "precious").status == 200
    wait_for(lambda: visitor.text("/do/visit") and sessions() == "1")
    visits = int(visitor.text("/do/visit"))
    stack.destroy()

    up()
    assert stack.request("/do/read?file=kept").text == "precious"
    assert stack.request("/blog/do/read?file=kept").status == 500
    wait_for(lambda: sessions() == "1")
    stack.replace(min(stack.workers("blog")))
    assert int(visitor.text("/do/visit")) == visits + 1
