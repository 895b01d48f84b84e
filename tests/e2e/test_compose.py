"""The operator owns the pool, and Compose goes on treating every worker as its own."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.load import Load
from harness.waiting import wait_for

pytestmark = pytest.mark.engines


def test_scaling_up_and_down_fails_no_request(stack):
    with Load(stack):
        for size in (6, 2, 3):
            stack.compose("scale", f"jetty={size}")
            stack.wait_until_whole(size)


@pytest.mark.slow
def test_after_ten_replacements_compose_still_owns_every_worker(new_stack, shop, tmp_path):
    stack = new_stack(WEBAPPS=shop)
    stack.up()
    followed = tmp_path / "followed.log"
    command, options = stack.command("logs", "-f", "jetty")

    with followed.open("w") as out, subprocess.Popen(command, stdout=out, **options) as logs:
        try:
            with Load(stack):
                for turn in range(10):
                    name = stack.name("jetty", turn % 3 + 1)
                    victim = stack.docker.inspect_container(name)["Id"][:12]
                    stack.flag(name)
                    workers = stack.wait_until_whole(without=[victim])
            wait_for(lambda: all(f"workerName={w}" in followed.read_text() for w in workers))
            assert logs.poll() is None
        finally:
            logs.terminate()

    assert stack.sql("select count(*), max(id) from incidents") == "10|10"
    listed = map(json.loads, stack.compose("ps", "--format=json", "jetty").stdout.splitlines())
    assert {each["ID"][:12]: each["Name"] for each in listed} == workers

    stack.up()
    assert stack.workers() == workers
    stack.compose("scale", "jetty=2")
    assert stack.wait_until_whole(2).keys() < workers.keys()

    stack.compose("down", "-v")
    mine = {"label": f"com.docker.compose.project={stack.project}"}
    assert stack.containers() == []
    assert stack.docker.networks(filters=mine) == []
    assert not stack.docker.volumes(filters=mine)["Volumes"]


def test_a_pool_of_one_holds_requests_while_its_worker_is_replaced(stack):
    stack.compose("scale", "jetty=1")
    [(victim, name)] = stack.wait_until_whole(1).items()
    with Load(stack):
        stack.flag(name)
        stack.wait_until_whole(1, without=[victim])
    stack.compose("scale", "jetty=3")


def test_with_no_worker_apache_holds_some_requests_and_turns_the_rest_away(stack):
    stack.compose("stop", "jetty")
    wait_for(lambda: stack.log().count("is out of rotation") == 3)

    with ThreadPoolExecutor(600) as threads:
        pending = [threads.submit(stack.request, "/do/work") for _ in range(600)]
        wait_for(lambda: sum(each.done() for each in pending) >= 600 - 256)
        stack.docker.start(stack.name("jetty"))
    answers = [each.result() for each in pending]

    served = [each for each in answers if each.status == 200]
    assert len(served) == 256
    assert {each.text for each in served} == {"0 0"}
    for refused in (each for each in answers if each.status != 200):
        assert refused.status == 503
        assert "nothing was done" in refused.text
        assert refused.headers["X-Request-Id"] in refused.text
    stack.compose("start", "jetty")
