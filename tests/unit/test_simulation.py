"""The real policy under random schedules of faults, with the promises checked after each step."""

import inspect
import sys
import types

import pytest

from harness.world import World
from jetty_watchdog.pool import model, policy


def simulate(seeds, policy=policy, worker_type=model.Worker):
    for seed in seeds:
        try:
            World(seed, policy, worker_type).run(steps=80)
        except AssertionError as broken:
            raise AssertionError(f"seed {seed}: {broken}") from broken


@pytest.mark.parametrize(
    "seeds",
    [range(1000), pytest.param(range(1000, 10_000), marks=pytest.mark.slow)],
    ids=["first thousand", "rest"],
)
def test_the_promises_hold(seeds):
    simulate(seeds)


def broken(module, right, wrong, monkeypatch):
    source = inspect.getsource(module)
    assert source.count(right) == 1
    mutant = types.ModuleType("mutant")
    monkeypatch.setitem(sys.modules, "mutant", mutant)
    exec(source.replace(right, wrong), vars(mutant))
    return mutant


@pytest.mark.parametrize(
    ("right", "wrong", "finding"),
    [
        ("snapshot.size // 2", "snapshot.size - 1", "more than half"),
        ("not serving - own", "False", "emptied itself"),
        (" or not worker.member", "", "operator's worker"),
        ("drain=not worker.frozen", "drain=False", "could drain was killed"),
        ("yield StartClone(worker)", "pass", "never came right"),
        ("slot.failed or ", "", "never came right"),
        ("if worker.phase is None:", "if False:", "healthy worker left rotation"),
        (
            "[*_worker_list(snapshot, going), *replacements]",
            "[*replacements, *_worker_list(snapshot, going)]",
            "in rotation",
        ),
    ],
)
def test_it_catches_a_policy_broken_on_purpose(right, wrong, finding, monkeypatch):
    with pytest.raises(AssertionError, match=finding):
        simulate(range(1000), policy=broken(policy, right, wrong, monkeypatch))


def test_it_catches_a_flag_that_outlives_its_run(monkeypatch):
    mutant = broken(model, "flag.run == run or self.container.marked", "True", monkeypatch)

    class Worker(model.Worker):
        death = mutant.Worker.death

    with pytest.raises(AssertionError, match="healthy worker"):
        simulate(range(1000), worker_type=Worker)
