"""The operator's commands, and what they say of an incident."""

import re
import uuid

import pytest

from harness.load import Load
from harness.waiting import wait_for


def incident_of(stack, victim, size=3):
    stack.wait_until_whole(size, without=[victim])
    query = f"select id from incidents where container = '{victim}' and seconds is not null"
    return wait_for(lambda: stack.sql(query))


def test_status_shows_the_pool_and_what_the_next_up_would_change(stack):
    shown = stack.watchdog("status").stdout
    assert shown.startswith("jetty at /: 3 of 3 serving\n")
    for name in stack.workers().values():
        assert re.search(rf"\n{name} +serving +\d+[sm] +\d+ +\d+ +\w{{7}}\n", shown)
    assert "Note" not in shown

    stack.compose("scale", "jetty=2")
    assert "the next `up` makes the size 3" in stack.watchdog("status").stdout
    stack.docker.stop(stopped := min(stack.workers()))
    assert stack.watchdog("status", check=False).returncode == 1
    states = {
        worker["id"]: worker["state"] for worker in stack.ask("status")["pools"][0]["workers"]
    }
    assert states[stopped] == "stopped"
    stack.compose("scale", "jetty=3")


def test_replace_pause_resume_and_the_quarantine(stack):
    victim, name = min(stack.workers().items())
    path, client = f"/do/loop-if?file={uuid.uuid4().hex}", {"Cookie": f"JSESSIONID=x.{victim}"}
    stack.on_data(f"touch {path.partition('=')[2]}")
    with Load(stack):
        assert stack.ask("pause") == {"paused": True}
        assert stack.request(path, headers=client).status == 504
        stack.on_data(f"rm {path.partition('=')[2]}")
        stack.docker.restart(stack.name("sidecar"))
        stack.wait_for_log(f"(?s)Watching.*{name} is not replaced while replacements are paused")
        assert f"Waiting: {name} is not replaced" in stack.watchdog("status", check=False).stdout
        assert "paused" in stack.watchdog("replace", name, check=False).stderr
        assert stack.ask("resume") == {"paused": False}
        stack.wait_until_whole(without=[victim])

        entry = stack.ask("quarantine")[0]
        assert f"{entry['id']}  jetty" in stack.watchdog("quarantine").stdout
        assert stack.request(path, headers=client).status == 503
        assert stack.ask("quarantine", "release", entry["id"]) == {"released": [entry["request"]]}
        wait_for(lambda: {stack.request(path, headers=client).status for _ in range(6)} == {200}, 5)

        before = stack.workers()
        progress = stack.watchdog("replace", "Jetty-2").stdout
        assert re.search(r"-jetty-2 is starting\n.*-jetty-2 replaced in \S+ \(3 of 3", progress)
        assert [before[old] for old in before.keys() - stack.workers()] == [stack.name("jetty", 2)]
    refused = stack.watchdog("replace", "db-1", check=False)
    assert (refused.returncode, refused.stderr[:25]) == (1, "There is no worker db-1. ")


def test_doctor_names_what_is_wrong_and_the_fix(stack):
    assert [each["ok"] for each in stack.ask("doctor")] == [True] * 8
    victim, name = min(stack.workers().items())
    stack.docker.pause(victim)
    stack.docker.stop(stack.name("db"))

    examined = stack.watchdog("doctor", check=False)
    assert stack.watchdog("incidents", check=False).returncode == 3
    assert stack.dashboard("/").status == 503
    assert "jetty_watchdog_database_up 0" in stack.dashboard("/metrics").text

    stack.docker.unpause(victim)
    stack.docker.start(stack.name("db"))
    assert examined.returncode == 1
    assert re.findall(r"To fix (\S+): docker (\w+ \S+)", examined.stdout) == [
        ("database", "compose start"),
        (name, f"unpause {name}"),
    ]
    stack.wait_for_database()


def test_an_incident_names_the_holder_of_a_lock_and_keeps_its_evidence(stack):
    victim = min(stack.workers())
    answer = stack.request("/do/lock?holder=in%00dex%1B%5B2Jer", on=victim)
    number = incident_of(stack, victim)

    report = stack.watchdog("incidents", number).stdout
    for part in [
        r"waiting for a lock at shop\.Runaways\.heldLock",
        f"Request id: +{re.escape(answer.headers['X-Request-Id'])}",
        r"Version: +\w{7}\n",
        "Bystanders: +0 finished, 0 lost",
        r'waits for java\S+ReentrantLock\S+, which "in\?dex\\x1b\[2Jer" holds',
        r'Jer" is at shop\.Runaways\.sleep',
        r">> at shop\.Runaways\.heldLock",
        r"found dead\n.*out of rotation\n.*its process has ended\n.*its successor serves",
        r'All threads, shortly before:\n(.*\n)+.*"watchdog-clock"',
        r"The application's own output:\n(.*\n)+  \| The shop has closed\n",
    ]:
        assert re.search(part, report), part
    assert "\x1b" not in report
    assert stack.watchdog("incidents", "999999", check=False).returncode == 1


@pytest.mark.slow
def test_a_deadlock_shows_both_threads_and_its_repeats_are_one_cause(stack):
    for _ in range(2):
        stack.overrun(victim := min(stack.workers()), "deadlock")
        number = incident_of(stack, victim)
    incident = stack.ask("incidents", number)
    one, other = incident["overrun"]["scene"]["threads"]
    assert (one["holder"], other["holder"]) == (other["id"], one["id"])
    assert one["lock"] != other["lock"]
    [cause] = [each for each in stack.ask("incidents")["causes"] if each["kind"] == "deadlock"]
    assert cause["incidents"] >= 2 and cause["latest"] == int(number)
    assert re.search(
        rf"\n\d +0 +{number} +jetty +deadlock +shop", stack.watchdog("incidents").stdout
    )


@pytest.mark.parametrize(
    ("path", "culprit"),
    [
        ("/do/regex", r"shop\.Runaways\.regex\(Runaways\.java:\d+\)"),
        ("/hang.jsp", r"org\.apache\.jsp\.hang_jsp\._jspService\(/hang\.jsp:3\)"),
        pytest.param("/old/hang.jsp", r".*\(/hang\.jsp:3\)", marks=pytest.mark.slow),
    ],
    ids=["regex", "jsp", "javax jsp"],
)
def test_the_culprit_is_the_application_s_own_line(full_stack, path, culprit):
    victim = min(full_stack.workers())
    assert full_stack.request(path, on=victim).status == 504
    incident = full_stack.ask("incidents", incident_of(full_stack, victim, size=2))
    assert incident["kind"] == "loop"
    assert re.fullmatch(culprit, incident["culprit"])


@pytest.mark.long
def test_a_thread_that_burns_cpu_outside_any_request_is_reported_once_and_left(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=1)
    stack.up()
    before = stack.workers()
    for _ in range(2):
        assert stack.request("/do/burn-aside").status == 200
    stack.wait_for_log(r'thread "indexer" .* at shop\.Runaways\.loop.*\n.*    at ', timeout=400)
    stack.watchdog("status")
    assert stack.log().count("has burnt CPU") == 1
    assert stack.wait_until_whole(1) == before
