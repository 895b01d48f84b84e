"""What to do about a pool: a pure function from a snapshot to actions."""

from jetty_watchdog.pool import deploys, replacements, worker_list
from jetty_watchdog.pool.actions import Action, Replace, Retire
from jetty_watchdog.pool.snapshot import Snapshot


def plan(snapshot: Snapshot) -> list[Action]:
    """The worker list comes first, so that a slot closes before its worker is told to go."""
    actions = list(replacements.plan(snapshot))
    replaced = {each.worker.name for each in actions if isinstance(each, Replace)}
    actions += deploys.plan(snapshot, replaced)
    going = {each.worker.id: each for each in actions if isinstance(each, Replace | Retire)}
    return [*worker_list.plan(snapshot, going), *actions]
