"""The real sidecar under random schedules of faults, with the promises checked after each step."""

import inspect
import textwrap
from collections import Counter

import pytest
from loguru import logger

from harness.simulation.world import World
from jetty_watchdog.daemon.reconciler import Reconciler
from jetty_watchdog.orchestrators.compose.deployer import ComposeDeployer
from jetty_watchdog.orchestrators.compose.replacer import Replacer
from jetty_watchdog.pool import deploys, policy, replacements, worker_list
from jetty_watchdog.pool.model import Worker
from jetty_watchdog.pool.rollout import Rollout
from jetty_watchdog.pool.runs import Runs


@pytest.fixture(autouse=True)
def no_log():
    logger.disable("jetty_watchdog")
    yield
    logger.enable("jetty_watchdog")


def simulate(seeds):
    """Returns how many deploys took effect, and how many did not."""
    outcomes = Counter()
    for seed in seeds:
        try:
            (world := World(seed)).run(steps=120)
        except AssertionError as broken:
            raise AssertionError(f"seed {seed}: {broken}") from broken
        outcomes.update(world.deploys)
    return outcomes[True], outcomes[False]


@pytest.mark.parametrize(
    "seeds",
    [range(1000), pytest.param(range(1000, 10_000), marks=pytest.mark.slow)],
    ids=["first thousand", "rest"],
)
def test_the_promises_hold(seeds):
    assert min(simulate(seeds)) > len(seeds) / 10


DEAD, WORN = replacements._of_the_dead, replacements._of_the_worn
BREAKAGES = [
    (DEAD, "// 2", "- 1", "more than half"),
    (DEAD, "not serving - own", "False", "emptied itself"),
    (DEAD, " or not worker.member", "", "operator's worker"),
    (DEAD, "drain=not worker.frozen", "drain=False", "could drain was killed"),
    (DEAD, "yield StartClone(worker)", "pass", "never came right"),
    (DEAD, "snapshot.paused and", "False and", "began in a pause"),
    (WORN, "len(snapshot.serving) > 1", "True", "could not spare"),
    (WORN, " or snapshot.deploying", "", "could not spare"),
    (worker_list._of_one_apache, "slot.failed or ", "", "never came right"),
    (worker_list._why_close, "if worker.phase is None:", "if False:", "healthy worker left"),
    (policy.plan, "(snapshot, going)", "(snapshot, {})", "while it was in rotation"),
    (Worker.death.fget, "flag.run == self.run or", "True or", "healthy worker"),
    (Runs.with_report, " if runs[key].first_heard < ended.at", "", "healthy worker"),
    (Rollout.keeps_out, "Stage.ON_TRIAL, ", "", "on trial got traffic"),
    (
        deploys._still_needed,
        "worker in outgoing if worker.member",
        "worker in ()",
        "did not answer|while it was in rotation",
    ),
    (deploys._still_needed, " - replaced\n", "\n", "emptied"),
    (
        ComposeDeployer._start,
        "self._record.release",
        "self._record.previous",
        "broken|wrong release",
    ),
    (Replacer._replace, "- before > 1", "- before > 2", "stop was undone"),
    (Replacer._swap, "create(model, begun)", "create(model)", "never came right"),
    (Reconciler.reconcile, "if changes != wanted:", "if False:", "while it was in rotation"),
]


@pytest.mark.parametrize(("function", "right", "wrong", "finding"), BREAKAGES)
def test_it_catches_code_broken_on_purpose(function, right, wrong, finding, monkeypatch):
    source = textwrap.dedent(inspect.getsource(function)).removeprefix("@property\n")
    assert source.count(right) == 1
    defined = {}
    exec(source.replace(right, wrong), function.__globals__, defined)
    monkeypatch.setattr(function, "__code__", defined[function.__name__].__code__)
    with pytest.raises(AssertionError, match=finding):
        simulate(range(1000))
