"""The design's promises, judged by the truth in the world and not by what the sidecar believes."""

from harness.simulation.docker import RESTARTED
from jetty_watchdog.evidence.messages import Phase
from jetty_watchdog.pool.actions import Kill, Replace, Retire
from jetty_watchdog.pool.model import FROZEN_AFTER


class Promises:
    def __init__(self, world):
        self.world = world
        self.served_before = set()  # Before the step that is being taken.
        self.doomed_runs = set()  # By the operator, or by a replacement that has rightly begun.
        self.replaced = set()

    def is_dead(self, box):
        return box.overrun or box.run in self.doomed_runs or box.silence >= FROZEN_AFTER

    def is_leaving(self, box):
        return box.marked or box.name in self.world.sidecar.busy_with

    def serves(self, box):
        return box.does(Phase.READY) and self.world.mod_jk.has(box) and not self.is_leaving(box)

    def is_coming(self, box):
        unstarted_clone = box.state == "created" and box.replaces
        silent = box.state == "running" and box.silence and not box.sigterms
        return box.does(Phase.STARTING) or box.state == "restarting" or unstarted_clone or silent

    def before_step(self):
        self.served_before = {box.id for box in self.world.boxes if self.serves(box)}

    # What the sidecar does.

    def opened(self, container):
        deploy = self.world.deploy
        if deploy and self.world.docker.find(container).name in deploy.new:
            assert deploy.started >= set(deploy.new), "a worker on trial got traffic"

    def closing(self, slot):
        for box in self.world.boxes:
            if (box.id, box.address) == (slot.route, slot.address) and self.serves(box):
                in_a_deploy = self.world.deploy and box.name in self._outgoing()
                assert self.is_dead(box) or box.worn or in_a_deploy, (
                    "a healthy worker left rotation"
                )

    def _outgoing(self):
        record = self.world.links.record
        return record.old if record.accepted else record.new

    def beginning(self, action):
        box = self.world.docker.find(action.worker.id)
        match action:
            case Kill():
                assert box.silence >= FROZEN_AFTER, "a drain was cut short"
            case Replace(drain=drain):
                assert drain or box.silence >= FROZEN_AFTER, "a worker that could drain was killed"
                if not box.marked:
                    self._replacing(box)
                self.doomed_runs.add(box.run)
                self.replaced.add(box.id)
            case Retire():
                self._retiring(box)

    def _replacing(self, box):
        world, deploy = self.world, self.world.deploy
        assert self.is_dead(box) or box.worn, "a healthy worker was replaced"
        assert world.wanted.get(box.name, "running") == "running", (
            "the operator's worker was replaced"
        )
        assert not world.paused, "a replacement began in a pause"
        self._check_slot_is_closed(box)
        accepted = deploy and world.links.record.accepted
        on_trial = deploy.new if deploy and not accepted else ()
        others = [other for other in world.boxes if other.name not in (box.name, *on_trial)]
        members = [o for o in others if not isinstance(world.sidecar.busy_with.get(o.name), Retire)]
        out = {o.name for o in members if self._is_out(o)}
        size = sum(wish == "running" for wish in world.wanted.values()) * (2 if accepted else 1)
        # A worker that the operator is stopping counts until the sidecar has heard from it.
        size += sum(o.state == "running" and o.sigterms > 0 and not o.heard for o in others)
        if box.silence < FROZEN_AFTER:
            assert len(out) + 1 <= max(1, size // 2) or not out, "more than half of the pool is out"
        if box.id in self.served_before and not any(map(self.serves, others)):
            waiting_helps = any(self.is_coming(o) or self._is_out(o) for o in members)
            assert not waiting_helps, "the pool emptied itself"
        if not self.is_dead(box):
            is_quiet = not (out or deploy) and any(map(self.serves, others))
            assert is_quiet, "a worker was recycled that the pool could not spare"

    def _is_out(self, box):
        return self.is_leaving(box) or (box.replaces and self.is_coming(box))

    def _retiring(self, box):
        world = self.world
        assert world.deploy and box.name in self._outgoing(), "the wrong worker was retired"
        if box.name in world.deploy.old and box.id in self.served_before:
            assert world.mod_jk.answers, "an old worker was retired while Apache did not answer"
            self._check_slot_is_closed(box)
            assert any(map(self.serves, world.others(box))), "a deploy emptied the pool"

    def _check_slot_is_closed(self, box):
        mod_jk = self.world.mod_jk
        listed = any(slot.active and slot.route == box.id for slot in mod_jk.by_name.values())
        is_frozen = box.silence >= FROZEN_AFTER
        assert is_frozen or not listed, "a worker was told to go while it was in rotation"

    def after_pass(self, snapshot):
        incidents = self.world.database.incidents.values()
        named = {incident.container for incident in incidents if incident.worker}
        overran = {w.id for w in snapshot.workers if w.report and w.report.overrun}
        assert self.replaced | overran <= named, "a death has no incident"
        for ended in snapshot.exits:
            by_hand = ended.container in self.world.stopped_by_hand
            assert by_hand or not ended.by_operator, "the operator was blamed for a stop"

    # What must hold at any moment, and in the end.

    def always(self):
        world, names = self.world, {box.name for box in self.world.boxes}
        if deploy := world.deploy:
            old, new = set(deploy.old), set(deploy.new)
            assert names <= old | new and (names >= old or names >= new), "a deploy lost a worker"
        else:
            assert names == world.wanted.keys(), "the pool's size changed"
        for box in world.boxes:
            if world.wanted.get(box.name, "running") != "running":
                assert box.state == world.wanted[box.name] or box.sigterms, "a stop was undone"
        running = [box.name for box in world.boxes if box.state == "running"]
        assert len(running) == len(set(running)), "twins are running"
        routes = [slot.route for slot in world.mod_jk.by_name.values() if slot.route]
        assert len(routes) == len(set(routes)), "two slots have one route"

    def deploy_has_ended(self, deploy, failure):
        world = self.world
        took_effect = world.links.release("current") == deploy.release
        names = {box.name for box in world.boxes}
        assert failure or took_effect, "a deploy that failed reported success"
        assert not (took_effect and deploy.release.startswith("broken")), "a broken release stays"
        if names != set(deploy.new if took_effect else deploy.old):
            assert took_effect and failure, "a deploy left the wrong workers"
            world.has_mixed_versions = True

    def is_right(self):
        world = self.world
        slots = world.mod_jk.by_name.values()
        active = {(slot.route, slot.address, slot.failed) for slot in slots if slot.active}
        due = [box for box in world.boxes if world.wanted.get(box.name) == "running"]
        placed = [box for box in due if self.serves(box)]
        return (
            not world.deploy
            and sorted((b.name, b.state) for b in world.boxes) == sorted(world.wanted.items())
            and len(placed) == min(len(due), len(slots))
            and active == {(box.id, box.address, False) for box in placed}
            and not any(self.is_dead(box) or (box.worn and len(due) > 1) for box in due)
            and not any(box.marked or box.restart_policy != RESTARTED for box in world.boxes)
        )

    def in_the_end(self):
        versions = {box.version for box in self.world.boxes if box.state == "running"}
        is_one = versions <= {self.world.links.release("current")}
        assert is_one or self.world.has_mixed_versions, "a worker runs the wrong release"
