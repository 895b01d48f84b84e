"""What the operator asks for stands, whatever the sidecar is in the middle of."""

from contextlib import contextmanager

import pytest

from harness.load import Load
from harness.waiting import wait_for

slow = pytest.mark.slow


def states(stack):
    return {name: stack.state(worker) for worker, name in stack.workers().items()}


def after_a_sweep(stack):
    """Returns once the sidecar has had a whole pass to act on what is there now."""
    passes = set()

    def two_more():
        passes.add(stack.shell(stack.name("sidecar"), "cat /tmp/*.health").stdout)
        return len(passes) > 1

    wait_for(two_more)


@contextmanager
def draining(stack, number):
    """Flags a worker that has a request of some seconds to finish, and checks that it did."""
    name = stack.name("jetty", number)
    victim = stack.docker.inspect_container(name)["Id"][:12]
    with stack.drip(victim, count=6, ms=1000) as response:
        stack.flag(name)
        wait_for(lambda: b"Draining" in stack.docker.logs(victim))
        yield victim
        assert response.read().count(b"event") == 6


@contextmanager
def successor_starting(stack, number):
    name = stack.name("jetty", number)
    victim = stack.docker.inspect_container(name)["Id"][:12]
    stack.on_data("echo 8000 > start-delay")
    stack.flag(name)
    wait_for(lambda: victim not in stack.workers() and stack.state(name) == "running")
    yield victim
    stack.on_data("rm start-delay")


def test_a_worker_stopped_or_paused_by_hand_leaves_rotation_and_stays_so(stack):
    before = stack.workers()
    stopped, paused, running = before
    with Load(stack):
        stack.docker.stop(stopped)
        stack.docker.pause(paused)
        stack.wait_for_log(f"{before[paused]} is out of rotation: it is paused")
        after_a_sweep(stack)
        assert [stack.state(each) for each in before] == ["exited", "paused", "running"]
        assert stack.serving() == {running}

        stack.docker.unpause(paused)
        stack.docker.start(stopped)
        assert stack.wait_until_whole() == before


@pytest.mark.parametrize("moment", [draining, pytest.param(successor_starting, marks=slow)])
def test_stop_stands(patient_stack, moment):
    stack = patient_stack
    with moment(stack, 2):
        stack.compose("stop", "jetty")
    after_a_sweep(stack)
    assert states(stack) == {stack.name("jetty", n): "exited" for n in (1, 2, 3)}
    stack.compose("start", "jetty")


@slow
@pytest.mark.parametrize("moment", [draining, successor_starting])
def test_scale_and_up_stand(patient_stack, moment):
    stack = patient_stack
    with Load(stack):
        for number, command, size in [
            (3, ["scale", "jetty=2"], 2),  # The worker's own number is dropped.
            (1, ["scale", "jetty=4"], 4),
            (1, ["up", "-d"], 3),
        ]:
            with moment(stack, number) as victim:
                stack.compose(*command)
            stack.wait_until_whole(size, without=[victim])
            after_a_sweep(stack)
            assert states(stack) == {stack.name("jetty", n + 1): "running" for n in range(size)}


@slow
@pytest.mark.parametrize("moment", [draining, successor_starting])
def test_down_stands(new_stack, shop, moment):
    stack = new_stack(WEBAPPS=shop)
    stack.up()
    with moment(stack, 2):
        stack.compose("down")
    assert stack.containers() == []


@slow
def test_other_projects_and_one_off_containers_are_never_touched(own_stack, new_stack, shop):
    stack, other = own_stack, new_stack(WEBAPPS=shop, POOL_SIZE=1)
    other.up()
    other.compose("stop", "sidecar")
    one_off = stack.compose("run", "--detach", "--no-deps", "jetty").stdout.strip()
    strangers = [stack.docker.inspect_container(each)["Id"] for each in (one_off, *other.workers())]
    for stranger in strangers:
        stack.sql(f"select record_death('jetty', gen_random_uuid(), '{stranger[:12]}', null)")
        stack.docker.rename(stranger, f"{stack.project}-{stranger[:6]}.dead")

    victim = min(stack.workers())
    with Load(stack) as load:
        stack.overrun(victim)
        stack.wait_until_whole(without=[victim])
    assert [stack.state(each) for each in strangers] == ["running", "running"]
    assert not {sent.worker for sent in load.sent} & {each[:12] for each in strangers}


@slow
def test_a_pool_past_the_slot_limit_is_told_so_and_keeps_serving(new_stack, shop):
    # Two slots stand in for 64, which would take as many JVMs.
    stack = new_stack(WEBAPPS=shop)
    fewer = "from jetty_watchdog import cli, setup; setup.apache.SLOTS = 2; cli.main()"
    stack.override({"init": {"command": ["python", "-c", fewer, "init"]}})
    stack.up()

    with Load(stack):
        stack.wait_for_log("gets no traffic: at most 2 workers can serve. Scale down.")
        victim, _ = stack.serving()
        stack.flag(stack.workers()[victim])
        wait_for(lambda: victim not in stack.workers() and len(stack.serving()) == 2)
