"""Every death becomes one incident with its true cause, and no evidence holds up a replacement."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.docker_proxy import DockerProxy
from harness.load import Load
from harness.stack import ROOT
from harness.waiting import wait_for

slow = pytest.mark.slow


def incident(stack, container, columns, once="true"):
    query = f"select {columns} from incidents where container = '{container}' and {once}"
    return wait_for(lambda: stack.sql(query), timeout=30)


def test_workers_that_keep_no_log_are_replaced_and_explained(new_stack, shop, tmp_path):
    no_log = tmp_path / "no-log.yml"
    no_log.write_text("services: {jetty: {logging: !override {driver: none}}}")
    stack = new_stack(WEBAPPS=shop, REQUEST_TIME_LIMIT=2, examples=[no_log])
    stack.up()
    *victims, crashed = stack.workers()
    with Load(stack):
        for victim in victims:
            stack.overrun(victim)
        stack.wait_until_whole(without=victims, timeout=40)
    stack.signal(crashed, "java", "KILL")
    for container, kind in [(victims[0], "loop"), (victims[1], "loop"), (crashed, "killed")]:
        found = incident(stack, container, "kind, log", once="seconds is not null")
        assert found.startswith(f"{kind}|Docker does not give the worker's log: ")


def test_an_overrun_that_waits_its_turn_has_its_worker_s_name_and_its_cause(stack):
    victim, name = min(stack.workers().items())
    stack.watchdog("pause")
    stack.overrun(victim)
    number = incident(stack, victim, "id", once="worker is not null")
    listed = stack.watchdog("incidents").stdout
    stack.watchdog("resume")
    assert re.search(rf"\n{number} .* {name} +GET /do/loop ran past its 2s limit, busy at", listed)
    stack.wait_until_whole(without=[victim])


@pytest.mark.parametrize("sidecar", ["running", pytest.param("stopped", marks=slow)])
def test_an_overrun_on_a_worker_that_scale_is_draining_is_counted(stack, sidecar):
    name = stack.name("jetty", 3)
    victim = stack.docker.inspect_container(name)["Id"][:12]
    wait_for(lambda: stack.sql(f"select name from workers where container = '{victim}'"))
    counted = "select coalesce(sum(incidents), 0) from causes"
    before = int(stack.sql(counted))
    if sidecar == "stopped":
        stack.docker.stop(stack.name("sidecar"))
    # A count of its own keeps this request out of another one's quarantine.
    with ThreadPoolExecutor() as threads, stack.drip(victim, 9 + before, ms=1000) as runaway:
        assert runaway.status == 200
        # This one keeps the worker there until after the other's overrun.
        with stack.connect() as bystander:
            headers = {"Cookie": f"JSESSIONID=x.{victim}", "Content-Length": "200001"}
            bystander.request("POST", "/do/work", bytes(200_000), headers)
            scaling = threads.submit(stack.compose, "scale", "--no-deps", "jetty=2")
            incident(stack, victim, "id")
            wait_for(lambda: b"Draining" in stack.docker.logs(victim))
            bystander.send(b"x")
            assert bystander.getresponse().status == 200
        scaling.result()
        runaway.close()
    stack.docker.start(stack.name("sidecar"))
    assert incident(stack, victim, "worker, cause", once="kind is not null") == f"{name}|overrun"
    assert int(stack.sql(counted)) == before + 1
    stack.compose("scale", "jetty=3")


def test_an_incident_that_the_database_refuses_is_stored_without_its_evidence(stack):
    victim, name = min(stack.workers().items())
    stack.sql("alter table incidents add constraint no_log check (log is null) not valid")
    stack.overrun(victim)
    stored = incident(stack, victim, "worker, kind, lost", once="seconds is not null")
    stack.sql("alter table incidents drop constraint no_log")
    assert stored == f"{name}|loop|0"
    assert stack.log().count(f"refuses the evidence of an incident of {name}: ") == 1


@slow
def test_a_crash_that_is_told_late_does_not_condemn_the_restart(new_stack, shop):
    with DockerProxy() as proxy:
        stack = new_stack(WEBAPPS=shop, POOL_SIZE=1, DOCKER_SOCKET=proxy.path)
        stack.up()
        [crashed] = stack.ask("status")["pools"][0]["workers"]
        proxy.trap(r"GET \S+/logs", "delay")
        stack.signal(crashed["id"], "java", "KILL")
        stack.wait_for_log("(?s)is in rotation.*is in rotation.*has ended, and Docker restarts it")
        assert incident(stack, crashed["id"], "run, cause") == f"{crashed['run']}|killed"
        [restarted] = stack.ask("status")["pools"][0]["workers"]
        assert (restarted["id"], restarted["state"]) == (crashed["id"], "serving")


@slow
def test_a_list_that_apache_refuses_to_change_stops_no_report(new_stack, shop, tmp_path):
    workers = tmp_path / "workers.properties"
    workers.write_text(usual := (ROOT / "apache-image/workers.properties").read_text())
    override = {"apache": {"volumes": [f"{workers}:/etc/watchdog/workers.properties:ro"]}}
    stack = new_stack(override=override, WEBAPPS=shop, POOL_SIZE=2, REQUEST_TIME_LIMIT=2)
    stack.up()

    def restart_apache(properties):
        workers.write_text(properties)
        stack.forget_log()
        stack.docker.restart(stack.name("apache"))
        wait_for(lambda: "resuming normal operations" in stack.log("apache"))

    restart_apache(f"{usual}\nworker.status.read_only=true\n")
    victim, name = min(stack.workers().items())
    stack.overrun(victim)
    stack.wait_for_log(f"(?s){name} is dead: .*{name} waits for Apache", timeout=30)
    assert incident(stack, victim, "worker, kind", once="kind is not null") == f"{name}|loop"
    status = stack.watchdog("status", check=False)
    assert status.returncode == 1 and "Apache refuses a change" in status.stdout

    restart_apache(usual)
    stack.wait_until_whole(2, without=[victim])


@slow
def test_a_recycling_stays_one_through_a_restart_of_the_sidecar(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, RECYCLE_REQUESTS=20)
    stack.up()
    victim = min(stack.workers())
    with stack.drip(victim, count=12, ms=1000) as in_flight:
        for _ in range(20):
            stack.request("/do/work", on=victim)
        incident(stack, victim, "id", once="cause is not null")
        wait_for(lambda: stack.workers()[victim].endswith(".dead"))
        stack.docker.restart(stack.name("sidecar"))
        assert in_flight.read().count(b"event") == 12
    found = incident(stack, victim, "cause, kind, summary", once="seconds is not null")
    assert re.fullmatch(
        r"recycled\|recycled\|it has served \d+ requests \(RECYCLE_REQUESTS\)", found
    )
    assert "is dead" not in stack.log()
