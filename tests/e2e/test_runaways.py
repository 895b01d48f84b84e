"""An overdue request gets its 504, costs one worker, and is explained. Bystanders lose nothing."""

import http.client
import re
import socket
import time
import uuid

import pytest

from harness.load import Load
from harness.stack import ROOT
from harness.waiting import wait_for

pytestmark = pytest.mark.engines
SOURCE = (ROOT / "tests/app/shop/Runaways.java").read_text().splitlines()


def essentials(inspected):
    """What a replacement must keep."""
    host = inspected["HostConfig"]
    return {
        "name": inspected["Name"],
        "image": (inspected["Image"], inspected["Config"]["Image"]),
        "environment": inspected["Config"]["Env"],
        "grace": inspected["Config"]["StopTimeout"],
        # The engine fills this one in when a container first starts.
        "host": {key: value for key, value in host.items() if key != "OomKillDisable"},
        "mounts": sorted(inspected["Mounts"], key=str),
        "networks": {
            name: set(network["Aliases"]) - {inspected["Id"][:12]}
            for name, network in inspected["NetworkSettings"]["Networks"].items()
        },
    }


@pytest.mark.parametrize(
    ("kind", "activity", "line"),
    [
        ("loop", "busy", "while (true) {}"),
        ("sleep", "waiting", "Thread.sleep(milliseconds);"),
        ("deadlock", "in a deadlock", "sink++;"),
        ("socket", "waiting on the network", "sink = socket.getInputStream().read();"),
        ("async", "busy", "while (true) {}"),
        ("counted", "busy", "for (int i = 1; i < rounds; i++)"),
    ],
)
def test_a_runaway_costs_one_worker_and_no_bystander(stack, kind, activity, line):
    before = stack.workers()
    victim = min(before)
    old = stack.docker.inspect_container(victim)
    test_id = uuid.uuid4().hex

    with Load(stack):
        began = time.monotonic()
        answer = stack.request(f"/do/{kind}?month=may", on=victim, test_id=test_id)
        assert 2 <= time.monotonic() - began < 5
        after = stack.wait_until_whole(without=[victim])

    assert answer.status == 504
    assert answer.headers["X-Request-Id"] in answer.text
    assert "may still have taken effect" in answer.text
    assert stack.deliveries()[test_id] == [victim]
    assert before.keys() - after.keys() == {victim}
    name = before[victim]
    assert essentials(stack.docker.inspect_container(name)) == essentials(old)

    story = stack.wait_for_log(
        rf"WARNING  {name} is dead: GET /do/{kind}\?month=… ran past its 2s limit, "
        rf"{activity} at (shop\.Runaways\.\w+\(Runaways\.java:(\d+)\))\n"
        rf".* INFO     {name} is out of rotation, finishing \w+ requests? \(2 of 3 serving\)\n"
        r"(?:.* is in quarantine .*\n)?"
        rf".* SUCCESS  {name} replaced in (\d+\.\d)s, no request lost \(3 of 3 serving\)"
        r" · incident (\d+)\n"
    )
    culprit, number, seconds, incident = story.groups()
    assert line in SOURCE[int(number) - 1]
    columns = "worker, culprit, overrun->>'request_id', lost, log like '%The shop has closed%'"
    query = (
        f"select {columns} from incidents where id = {incident} and abs(seconds - {seconds}) < 0.06"
    )
    stored = wait_for(lambda: stack.sql(query))
    assert stored == f"{name}|{culprit}|{answer.headers['X-Request-Id']}|0|t"
    assert f"id={answer.headers['X-Request-Id']}" in stack.log("apache")


def test_a_loop_that_keeps_writing_ends_in_a_broken_transfer(stack):
    victim, test_id = min(stack.workers()), uuid.uuid4().hex
    with Load(stack):
        with pytest.raises(http.client.IncompleteRead) as cut:
            stack.request("/do/writing", on=victim, test_id=test_id)
        stack.wait_until_whole(without=[victim])

    assert set(cut.value.partial.splitlines()[:-1]) == {b"more"}
    assert stack.deliveries()[test_id] == [victim]
    stack.wait_for_log(r"GET /do/writing ran past its 2s limit, .* at shop\.Runaways\.writing")


def test_a_loop_after_a_complete_answer_still_costs_its_worker(stack):
    victim = min(stack.workers())
    with Load(stack):
        answer = stack.request("/do/answer-then-loop", on=victim)
        stack.wait_until_whole(without=[victim])
    assert (answer.status, answer.text) == (200, "answered")


def test_a_response_that_the_application_breaks_off_costs_no_session(stack):
    first = stack.request("/do/visit")
    cookie = {"Cookie": first.headers["Set-Cookie"].split(";")[0]}

    with pytest.raises(http.client.IncompleteRead) as cut:
        stack.request("/do/throw-midway", headers=cookie)

    assert cut.value.partial == b"the first half\n"
    again = stack.request("/do/visit", headers=cookie)
    assert (again.worker, again.text) == (first.worker, "2")


def test_a_cut_off_response_to_http_1_0_ends_in_a_reset(stack):
    # Straight to the container, since Docker's proxy for loopback ports turns a reset into a close.
    address = stack.address(stack.name("apache"), "public")
    with socket.create_connection((address, 8080), timeout=30) as client:
        client.sendall(b"GET /do/throw-midway HTTP/1.0\r\n\r\n")
        with pytest.raises(ConnectionResetError):
            client.makefile("rb").read()


def test_the_worker_itself_stores_its_flag_and_keeps_serving_until_a_sidecar_comes(stack):
    victim = min(stack.workers())
    stack.compose("stop", "sidecar")
    with Load(stack):
        assert stack.request("/do/sleep?secret=hunter2", on=victim).status == 504
        query = (
            "select overrun->>'request' from workers join incidents using (run, container)"
            f" where status = 'dead' and container = '{victim}'"
        )
        assert wait_for(lambda: stack.sql(query)) == "GET /do/sleep?secret=…"
        assert victim in stack.serving()

        stack.docker.start(stack.name("sidecar"))
        stack.wait_until_whole(without=[victim])


@pytest.mark.parametrize("notification", ["sent", "lost"])
def test_a_status_set_to_dead_by_hand_replaces_that_worker(stack, notification):
    before = stack.workers()
    victim = min(before)
    wait_for(lambda: stack.sql(f"select 1 from workers where container = '{victim}'"))
    # In this mode no trigger fires, so nobody is notified.
    mode = "set session_replication_role = replica;" if notification == "lost" else ""

    with Load(stack):
        update = f"{mode} update workers set status='dead' where name='{before[victim]}'"
        assert stack.compose("exec", "db", "psql", "-c", update).stdout.endswith("UPDATE 1\n")
        after = stack.wait_until_whole(without=[victim])

    assert before.keys() - after.keys() == {victim}
    assert re.search(f"{before[victim]} is dead: its status was set to dead", stack.log())
    rows = "\n".join(f"{name}|ready" for name in sorted(after.values()))
    wait_for(lambda: stack.sql("select name, status from workers order by name") == rows)
