"""The limits on descriptors and processes that an ordinary host sets."""

import resource
from contextlib import ExitStack

import pytest

from harness.load import summary
from harness.waiting import wait_for

FULL_LOAD = 1024
BODY = b"x" * 70_000  # mod_jk passes a request on once it has a full packet of its body.


def tasks(stack, container, figure):
    """From its control group, of either version."""
    read = f"cd /sys/fs/cgroup; cat pids.{figure} || cat pids/pids.{figure}"
    return stack.shell(container, read).stdout.strip()


@pytest.mark.slow
def test_apache_holds_its_full_load_through_a_reload_under_a_soft_limit_of_1024(
    new_stack, shop, tmp_path
):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))  # For this test's own connections.
    (directives := tmp_path / "site").mkdir()
    apache = {
        "ulimits": {"nofile": {"soft": 1024, "hard": 4096}},
        "volumes": [f"{directives}:/site:ro"],
    }
    stack = new_stack(
        override={"apache": apache}, WEBAPPS=shop, POOL_SIZE=4, REQUEST_TIME_LIMIT="2m"
    )
    stack.up()
    workers = list(stack.wait_until_whole(4))

    with ExitStack() as ends:
        # Each ends only when the test sends its last byte.
        held = [ends.enter_context(stack.connect()) for _ in range(FULL_LOAD)]
        for number, connection in enumerate(held):
            headers = {"Content-Length": len(BODY), "X-Test-Id": str(number)}
            headers["Cookie"] = f"JSESSIONID={number}.{workers[number % 4]}"
            connection.request("POST", "/do/work", headers=headers)
            connection.send(BODY[:-1])
        wait_for(lambda: len(stack.deliveries()) == FULL_LOAD, 30)

        (directives / "own.conf").write_text("Header always set X-Own yes\n")
        wait_for(lambda: stack.request("/do/work").headers["X-Own"] == "yes")
        used, cap = (tasks(stack, stack.name("apache"), each) for each in ("current", "max"))
        for connection in held:
            connection.send(BODY[-1:])
        responses = [connection.getresponse() for connection in held]
        answers = {(each.status, each.read().decode()) for each in responses}

    assert answers == {(200, summary(BODY))}
    assert stack.request("/do/work").text == "0 0"
    # Only a cap of its own keeps systemd's default away.
    assert cap.isdigit() and 2 * FULL_LOAD < int(used) < int(cap)


def test_a_worker_and_its_successor_have_a_cap_on_processes(stack):
    old = stack.workers()
    stack.replace(min(old))
    new = stack.wait_until_whole(without=[min(old)])
    assert {tasks(stack, worker, "max") for worker in new} == {"4096"}
