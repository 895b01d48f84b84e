"""A Swarm of three managers. Each test leaves the stack whole for the next."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.load import Load
from harness.stack import run
from harness.swarm import SwarmStack, own_swarm
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import bake, versions

pytestmark = pytest.mark.nodes
SHOP = f"shop-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="module")
def nodes(shop, tmp_path_factory):
    tags = [f"{SHOP}:one", f"{SHOP}:two"]
    for tag in tags:
        bake(shop, tmp_path_factory.mktemp("context"), tag.partition(":")[2], tag)
    try:
        with own_swarm(3, tags) as nodes:
            yield nodes
    finally:
        run("docker", "rmi", *tags)


def test_a_set_up_that_would_split_files_or_lacks_an_image_is_refused(nodes, shop, tmp_path):
    def refusal(**settings):
        stack = SwarmStack(tmp_path, nodes, **settings)
        done = stack.up(check=False)
        assert done.returncode == 1
        assert stack.service("ls", "--quiet") + stack.cli("secret", "ls", "--quiet").stdout == ""
        return done.stderr

    nodes[0].docker("create", "--name=source", "jetty-watchdog/jetty")
    nodes[0].docker("commit", "source", "only-here")
    nodes[0].docker("volume", "create", "earlier")
    write = ["--volume=earlier:/data", "--entrypoint=touch", "jetty-watchdog/jetty", "file"]
    nodes[0].docker("run", "--rm", "--network=none", *write)

    assert "bake the WAR into an image" in refusal(WEBAPPS=shop)
    assert "would be split" in refusal(override={"jetty": {"image": f"{SHOP}:one"}})
    assert "cannot get only-here" in refusal(override={"jetty": {"image": "only-here"}})
    assert "which for apache is HTTP_BIND" in refusal(HTTP_BIND="127.0.0.1")
    (named := tmp_path / "named.yml").write_text("volumes: {data: {name: earlier}}")
    assert "keeps files in earlier on node1" in refusal(examples=[named])
    named.write_text("volumes: {data: {driver_opts: {type: tmpfs, device: tmpfs}}}")
    assert "does not see what node1" in refusal(examples=[named])
    missing = {"apache": {"volumes": [f"{tmp_path}/none:/site:ro"]}}
    assert f"path does not exist: {tmp_path}/none" in refusal(override=missing)
    gives_up = {"jetty": {"deploy": {"restart_policy": {"condition": "on-failure"}}}}
    assert "Remove its restart_policy" in refusal(override=gives_up)
    assert "Name that volume" in refusal(override={"jetty": {"volumes": ["/uploads"]}})


def test_without_a_shared_volume_the_demo_runs_and_can_write_nothing(nodes, tmp_path):
    stack = SwarmStack(tmp_path, nodes, POOL_SIZE=1)
    assert "jetty has no shared volume" in stack.up().stderr
    try:
        wait_for(lambda: list(map(len, stack.routes().values())) == [1, 1, 1], 120)
        assert "jetty-watchdog" in stack.request("/").text
        assert "Read-only" in stack.shell(min(stack.workers()), "touch file", check=False).stderr
    finally:
        stack.destroy()


@pytest.fixture(scope="module")
def deployed(nodes, tmp_path_factory):
    stack = SwarmStack(
        tmp_path_factory.mktemp("stack"),
        nodes,
        override={"jetty": {"image": f"{SHOP}:one"}},
        REQUEST_TIME_LIMIT="3s",
        DRAIN_LIMIT="30s",
        JAVA_OPTIONS="-XX:TieredStopAtLevel=1",
    )
    stack.share_data(tmp_path_factory.mktemp("data"))
    stack.up()
    stack.wait_until_whole()
    stack.wait_for_database()
    return stack


@pytest.fixture
def stack(deployed, nodes):
    """With a worker on each node. The first node has the database, and takes the requests."""
    stack = deployed
    stack.nodes = nodes
    stack.use(nodes[0])
    stack.wait_until_whole()
    for size in (0, 3) if len(set(places(stack).values())) < 3 else ():
        stack.service("scale", "--detach", f"{stack.name('jetty')}={size}")
        wait_for(lambda size=size: len(stack.workers()) == size)
    stack.wait_until_whole()
    stack.forget_log()
    yield stack
    print(stack.log(), stack.cli("stack", "ps", "--no-trunc", stack.project, check=False).stdout)


def places(stack):
    return {worker: node for worker, (node, _) in stack.containers("jetty").items()}


def worker_on(stack, node):
    return next(worker for worker, place in places(stack).items() if place is node)


def restart_sidecar(stack, node):
    node.docker("kill", *(old := stack.containers("sidecar", [node])))
    wait_for(lambda: stack.containers("sidecar", [node]).keys() - old.keys())


def acting_elsewhere(stack):
    while (node := stack.acting_node()) is stack.node:
        restart_sidecar(stack, node)
    return node


def logged_in(stack, worker):
    visitor, count = Visitor(stack), "select count(*) from sessions"
    before = stack.sql(count)
    wait_for(lambda: visitor.text("/do/visit", on=worker) and stack.sql(count) != before)
    return visitor, int(visitor.text("/do/visit"))


def test_runaways_on_every_node_are_replaced_in_turn_and_the_quarantine_holds(stack):
    old = stack.workers()
    visitor, visits = logged_in(stack, min(old))
    with Load(stack), ThreadPoolExecutor() as threads:
        others = [threads.submit(stack.overrun, worker) for worker in sorted(old)[1:]]
        assert visitor.request("/do/loop").status == 504
        for each in others:
            each.result()
        new = stack.wait_until_whole(without=old)

    assert [visitor.request("/do/loop", on=worker).status for worker in new] == [503] * 3
    assert [int(visitor.text("/do/visit", on=w)) - visits for w in new] == [1, 2, 3]
    wait_for(lambda: stack.log().count("no request lost") == 3)
    assert set(re.findall(r"\((\d) of 3 serving", stack.log())) == {"2", "3"}


def test_a_frozen_worker_on_a_node_that_is_no_manager_is_killed(stack):
    node = next(node for node in stack.nodes[1:] if node is not stack.acting_node())
    victim = worker_on(stack, node)
    stack.cli("node", "demote", node.hostname)
    with Load(stack) as load:
        load.expect_crash(victim)
        stack.signal(victim, "java", "STOP")
        stack.wait_until_whole(without=[victim])
    assert re.findall("is dead: (.*)", stack.log()) == ["its JVM has not answered for 15s"]
    stack.cli("node", "promote", node.hostname)
    wait_for(lambda: node.docker("node", "ls", check=False).returncode == 0)


def test_a_worker_on_a_node_without_a_sidecar_holds_up_the_others_for_a_minute_only(stack):
    node = next(node for node in stack.nodes[1:] if node is not stack.acting_node())
    stuck, other = worker_on(stack, node), worker_on(stack, stack.node)
    constraint = f"node.hostname!={node.hostname}"
    stack.service("update", "--quiet", f"--constraint-add={constraint}", stack.name("sidecar"))
    wait_for(lambda: not stack.containers("sidecar", [node]))
    with Load(stack):
        stack.overrun(stuck)
        stack.wait_for_log(f"cannot be ended on {node.hostname}: no sidecar runs there")
        stack.overrun(other)
        wait_for(lambda: other not in stack.workers(), 90)
        assert stuck in stack.workers()
        stack.service("update", "--quiet", f"--constraint-rm={constraint}", stack.name("sidecar"))
        stack.wait_until_whole(without=[stuck, other])


def test_the_next_sidecar_keeps_a_pause_and_finishes_a_replacement(stack):
    stack.watchdog("pause")
    test = "sidecar", "test", "-e", "/run/balancer/control/paused"
    for container in stack.containers("sidecar"):
        wait_for(lambda c=container: not stack.inside(*test, container=c, check=False).returncode)
    restart_sidecar(stack, stack.acting_node())
    wait_for(lambda: '"paused": true' in stack.watchdog("status", "--json", check=False).stdout)
    stack.watchdog("resume")

    first, second, _ = stack.workers()
    with Load(stack):
        with stack.connect() as connection:  # Suspended, so that it does not overrun.
            cookie = {"Cookie": f"JSESSIONID=x.{first}"}
            connection.request("GET", "/do/suspend?ms=22000", headers=cookie)
            stack.overrun(first)
            stack.wait_for_log("is out of rotation, finishing")
            stack.overrun(second)
            stack.forget_log()
            restart_sidecar(stack, stack.acting_node())
            stack.wait_for_log("waits its turn")
            assert connection.getresponse().status == 200
        stack.wait_until_whole(without=[first, second])
    wait_for(lambda: stack.log().count("no request lost") == 2)
    assert "(1 of" not in stack.log()


def test_a_sidecar_that_stands_by_passes_a_replacement_on(stack):
    acting_elsewhere(stack)
    wait_for(lambda: stack.watchdog("status", check=False).returncode == 0)
    stack.replace(victim := min(stack.workers()))
    stack.wait_until_whole(without=[victim])


def test_a_new_and_a_moved_apache_get_the_worker_list(stack):
    stack.service("scale", "--detach", f"{stack.name('apache')}=1")
    wait_for(lambda: len(stack.containers("apache")) == 1)
    [(before, _)] = stack.containers("apache").values()
    stack.use(before)
    stack.replace(min(stack.workers()))
    elsewhere = f"node.hostname!={before.hostname}"
    stack.service("update", "--detach", f"--constraint-add={elsewhere}", stack.name("apache"))
    wait_for(lambda: before not in (routes := stack.routes()) and routes)
    stack.use(*stack.routes())
    stack.wait_until_whole(apaches=1)

    everywhere = f"--constraint-rm={elsewhere}", "--replicas=3"
    stack.service("update", "--quiet", *everywhere, stack.name("apache"))
    for node in stack.nodes:
        stack.use(node)
        stack.wait_until_whole()


def secrets_of(stack):
    """By id, the file that each is named after."""
    lines = stack.cli("secret", "ls", "--format={{.ID}} {{.Name}}").stdout.splitlines()
    return {line.split()[0]: line.split("_")[-2] for line in lines}


def test_an_update_and_a_deploy_from_another_manager_lose_nothing(stack):
    old = stack.workers()
    visitor, visits = logged_in(stack, min(old))
    image = stack.cli("inspect", "--format={{.Id}}", f"{SHOP}:two").stdout.strip()
    with Load(stack):
        update = "update", "--detach", "--no-resolve-image", f"--image={image}"
        stack.service(*update, stack.name("jetty"))
        new = stack.wait_until_whole(without=old)
    assert versions(stack, 3) == {"two"}
    assert " is dead" not in stack.log() and " has ended" not in stack.log()

    stack.use(stack.nodes[1])
    database, secrets = stack.containers("db"), secrets_of(stack)
    apaches = stack.containers("apache").keys()
    stack.settings |= {"TRUSTED_PROXIES": "192.0.2.1", "START_LIMIT": "14m"}
    stack.up()
    wait_for(lambda: not stack.containers("apache").keys() & apaches, 120)
    stack.wait_until_whole(without=new)
    assert versions(stack, 3) == {"two"}
    assert stack.containers("db") == database
    # The old pools.conf stays for a rollback of the service.
    now = secrets_of(stack)
    assert sorted(now[each] for each in now.keys() - secrets.keys()) == ["pools.conf", "vault"]
    assert [secrets[each] for each in secrets.keys() - now.keys()] == ["vault"]
    assert int(visitor.text("/do/visit")) == visits + 1


def test_a_node_that_is_cut_off_and_returns_causes_no_second_kill(stack, nodes):
    lost = acting_elsewhere(stack)
    victim = worker_on(stack, lost)
    survivors = stack.workers().keys() - {victim}
    visitor, visits = logged_in(stack, victim)
    with Load(stack) as load:
        load.expect_crash(victim)
        lost.unplug()
        stack.nodes = [node for node in nodes if node is not lost]
        workers = stack.wait_until_whole(timeout=180)
        assert int(visitor.text("/do/visit")) == visits + 1

        lost.plug_in()
        stack.nodes = nodes
        assert stack.wait_until_whole(without=[victim], timeout=180) == workers
    assert workers.keys() > survivors
    assert " is dead" not in stack.log()
    assert stack.acting_node() is not lost
    assert stack.log().count("Swarm has lost touch with its node") == 1


def test_a_short_cut_costs_no_worker(stack, nodes):
    workers = stack.workers()
    lost = next(node for node in nodes[1:] if node is not stack.acting_node())
    with Load(stack) as load:
        load.expect_crash(worker_on(stack, lost))
        lost.unplug()
        stack.wait_for_log("is out of rotation: it does not answer")
        lost.plug_in()
        assert stack.wait_until_whole() == workers
    assert " is dead" not in stack.log()


def test_losing_a_node_loses_only_what_was_in_flight_there(stack, nodes):
    lost = next(node for node in nodes[1:] if node is not stack.acting_node())
    victim = worker_on(stack, lost)
    with Load(stack) as load:
        load.expect_crash(victim)
        lost.unplug()
        lost.cut_power()
        stack.nodes = [node for node in nodes if node is not lost]
        stack.overrun(second := min(stack.workers()))
        stack.wait_until_whole(without=[victim, second], timeout=180)
    wait_for(lambda: stack.sql(f"select cause from incidents where container = '{victim}'"))
    assert "Swarm has lost touch with its node" in stack.log()

    lost.plug_in()
    lost.start()
    stack.nodes = nodes
    stack.wait_until_whole(timeout=180)
