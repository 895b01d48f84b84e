"""Each command and page with 100,000 stored incidents, beside 100."""

import time
from functools import partial

from bench.figures import Figures
from harness.waiting import wait_for

COPIED = "pool, worker, container, cause, kind, culprit, summary, version, timeline, lost, seconds"


def _with_incidents(rig, count):
    """Copies of a real one, under 50 causes."""
    stack = rig.stack(POOL_SIZE=1, REQUEST_TIME_LIMIT=2)
    stack.request("/do/work?ms=200")
    stack.overrun(min(stack.workers()))
    wait_for(lambda: stack.sql("select 1 from incidents, timings where seconds is not null"))
    for first in range(2, count + 1, 2000):
        old = f"n <= {count - 1000}"
        stack.sql(
            f"insert into incidents (run, place, trimmed, log, overrun, {COPIED})"
            f" select gen_random_uuid(), 'place ' || n % 50, {old},"
            f" case when not {old} then log end, case when {old} then lean else overrun end,"
            f" {COPIED} from (select *, overrun #- '{{scene,dump}}' as lean from incidents"
            " where id = 1 offset 0) first,"
            f" generate_series({first}, {min(first + 1999, count)}) n"
        )
    assert stack.sql("select count(*) from incidents") == str(count)
    stack.sql("vacuum analyze")
    return stack


def run(rig):
    stacks = {count: _with_incidents(rig, count) for count in (100_000, 100)}
    figures = Figures()
    for _ in range(rig.rounds):
        for count, stack in stacks.items():
            last = str(count)
            commands = [["status"], ["incidents"], ["incidents", last], ["quarantine"], ["limits"]]
            calls = {
                " ".join(each): partial(stack.watchdog, *each) for each in [*commands, ["doctor"]]
            }
            for path in ("/", f"/incidents/{last}", "/metrics"):
                calls[path] = partial(_page, stack, path)
            for label, call in calls.items():
                began = time.monotonic()
                call()
                took = 1000 * (time.monotonic() - began)
                figures.add(f"{count:,} incidents", {f"{label.replace(last, 'ID')}, ms": took})
    figures.show()


def _page(stack, path):
    assert stack.dashboard(path).status == 200
