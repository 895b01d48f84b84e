from dataclasses import replace

import pytest

from harness.values import dead, pool, slot, worker
from jetty_watchdog.orchestrators.swarm.tasks import Node, Task, acting_sidecar
from jetty_watchdog.pool.actions import Activate, Deactivate, Replace, Wait
from jetty_watchdog.pool.model import Slot
from jetty_watchdog.pool.policy import plan

MANAGER = Node("node", "one", is_down=False, can_decide=True)


def task(state="running", desired="running", node=MANAGER, id="task", error="", **more):
    data = {
        "ID": id,
        "Slot": 2,
        "NodeID": "node",
        "CreatedAt": id,
        "DesiredState": desired,
        "Spec": {"ContainerSpec": {"Labels": {"jetty-watchdog.service": "jetty"}}},
        "Status": {"State": state, "Err": error},
    }
    if state in ("running", "failed", "shutdown"):
        data["Status"]["ContainerStatus"] = {"ContainerID": "c" * 64, "ExitCode": 0}
    return replace(Task.from_json(data, "shop", {"node": node} if node else {}), **more)


def test_a_task_that_has_failed_holds_its_place_until_swarm_adds_the_next():
    container = task("failed").as_container()
    assert (container.name, container.state, container.id) == ("shop_jetty.2", "scheduled", "task")


def test_a_task_that_no_node_can_take_is_named_and_holds_up_no_replacement():
    stuck = task("pending", node=None, error="no suitable node (insufficient resources)")
    assert stuck.as_container().fault == "Swarm finds no suitable node (insufficient resources)."
    waiting = replace(worker(3, None, "scheduled", self_replacing=True), fault="no node")
    actions = plan(pool(worker(1), dead(2), waiting))
    assert [type(action) for action in actions] == [Deactivate, Wait, Replace]


@pytest.mark.parametrize("node", [Node("node", "one", is_down=True, can_decide=False), None])
def test_a_lost_or_removed_node_ends_its_tasks_with_no_claim_that_they_drained(node):
    lost = task(node=node)
    assert lost.is_over and not lost.as_exit().is_clean
    assert lost.as_exit().as_crash().reason == "node lost"


def test_a_rejected_task_is_a_failed_start_and_one_that_swarm_ended_is_no_crash():
    assert task("rejected", error="No such image").as_exit().as_failed_start() == "No such image"
    assert not task("shutdown", "shutdown").as_exit().unasked


def test_a_task_s_node_is_the_same_whatever_else_has_changed_about_it():
    promoted = task(node=replace(MANAGER, can_decide=False, name="renamed"))
    assert task().shares_a_node_with(promoted)
    assert not task().shares_a_node_with(task(node=replace(MANAGER, id="other")))
    assert not task(node=None).shares_a_node_with(task(node=None))


def test_the_oldest_sidecar_acts_that_swarm_wants_on_a_reachable_manager():
    sidecars = [
        task(id="1", service="sidecar", node=Node("node", "one", is_down=False, can_decide=False)),
        task(id="2", service="sidecar", desired="shutdown"),
        task(id="3", service="sidecar", state="preparing"),
        task(id="5", service="sidecar"),
        task(id="4", service="sidecar"),
    ]
    assert acting_sidecar([task(id="0"), *sidecars]).id == "4"
    assert acting_sidecar(sidecars[:3]) is None


@pytest.mark.parametrize(
    "other",
    [worker(3, "draining", self_replacing=True), worker(3, None, "scheduled", self_replacing=True)],
)
def test_a_new_sidecar_knows_which_tasks_are_out(other):
    [wait] = plan(pool(worker(1), dead(2), other))
    assert wait.why.startswith("waits its turn")


def test_each_apache_gets_its_own_changes():
    lists = [slot(1, apache="a"), slot(9, apache="a"), Slot("s1", apache="b")]
    snapshot = pool(worker(1), slots=lists)
    assert plan(snapshot) == [Deactivate(lists[1], "it is gone"), Activate(lists[2], worker(1))]
    assert not snapshot.is_settled
