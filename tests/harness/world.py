"""A model of Docker, mod_jk, the workers and their faults, for the real policy to run against."""

import itertools
import random
from dataclasses import dataclass, replace

from harness.values import LOOP
from jetty_watchdog.pool import model
from jetty_watchdog.pool.model import FROZEN_AFTER, Container, Phase, Reading, Report, Row, Slot
from jetty_watchdog.pool.stall import Streak

WAIT = replace(LOOP, state="WAITING")
SLOTS = 8


@dataclass(eq=False)
class Box:
    """A container, and the truth about the process in it."""

    id: str
    name: str
    replaces: str | None = None
    state: str = "created"
    marked: bool = False
    address: str | None = None
    run: str | None = None
    phase: Phase = Phase.STARTING
    overrun: object = None
    silence: int = 0
    heard: bool = False
    sigterms: int = 0
    sigterm_seen: bool = False

    def does(self, phase):
        return self.state == "running" and self.phase is phase and not self.silence


class World:
    def __init__(self, seed, policy, worker_type=model.Worker):
        self.random = random.Random(seed)
        self.policy, self.worker_type = policy, worker_type
        self.numbers = itertools.count()
        self.now = 0
        self.boxes, self.rows, self.seen_rows, self.threads = [], [], (), {}
        self.slots = self.saved = {f"s{n}": Slot(f"s{n}") for n in range(SLOTS)}
        self.apache_up = self.database_up = True
        self.doing = {}
        self.streak = Streak()
        self.wanted = {}  # The operator's wish for each name: running, exited or paused.
        for _ in range(self.random.randint(1, 6)):
            self.scale_up()
        self.settle()

    def pick(self, condition):
        boxes = [box for box in self.boxes if condition(box)]
        return [self.random.choice(boxes)] if boxes else []

    def start(self, box):
        free = {f"ip{n}" for n in range(2 * SLOTS)} - {other.address for other in self.boxes}
        box.address = self.random.choice(sorted(free)[:2])  # Docker reuses addresses eagerly.
        box.state, box.phase, box.run = "running", Phase.STARTING, f"run{next(self.numbers)}"
        box.overrun, box.silence, box.sigterms = None, 0, 0
        box.heard = box.sigterm_seen = False

    def end(self, box):
        box.state, box.address = "exited" if box.sigterms else "restarting", None

    def terminate(self, box):
        box.sigterms += 1
        box.sigterm_seen = True
        box.phase = Phase.DRAINING
        if box.state != "running":
            self.end(box)

    def in_rotation(self, box):
        return any(slot.active and slot.address == box.address for slot in self.slots.values())

    # What happens by itself.

    def advance(self, box):
        if box.state == "restarting":
            self.start(box)
        elif box.state != "running":
            return
        elif box.phase is Phase.DRAINING:
            self.end(box)
        elif box.silence:
            box.silence += 7
        elif not box.heard:
            box.heard = True
        else:
            box.phase = Phase.READY

    def advance_thread(self, name):
        self.doing[name] = next(self.threads[name], "done")
        if self.doing[name] == "done":
            del self.threads[name]

    def replacement(self, box, drain):
        """The steps of replacer.py and Engine.swap. The sidecar can die between any two."""
        box.marked = True
        yield
        before = box.sigterms
        self.terminate(box)
        if not drain:
            self.end(box)
        while box.state == "running":
            yield "draining"
        if box.sigterms - before > 1:
            box.marked = False
            return
        yield
        clone = next((other for other in self.boxes if other.replaces == box.id), None)
        if clone is None:
            self.boxes.append(clone := Box(f"id{next(self.numbers)}", box.name, box.id))
        yield
        self.boxes.remove(box)
        yield
        self.start(clone)

    def clone_start(self, box):
        yield
        self.start(box)

    # The faults.

    def overrun(self):
        for box in self.pick(lambda box: box.does(Phase.READY)):
            box.overrun = box.overrun or self.random.choice([LOOP, WAIT])
            if self.database_up:
                self.rows.append(Row(box.run, box.id, None, "dead", box.overrun))

    def stall(self):
        for box in self.boxes:
            if box.does(Phase.READY):
                box.overrun = box.overrun or WAIT

    def flag_by_hand(self):
        for box in self.pick(lambda box: box.heard and self.database_up):
            self.rows.append(Row(box.run, box.id, box.name, "dead"))

    def crash(self):
        for box in self.pick(lambda box: box.state == "running"):
            self.end(box)

    def freeze_or_thaw(self):
        for box in self.pick(lambda box: box.state == "running" and not box.sigterms):
            box.silence = 0 if box.silence else 2

    def sidecar_dies(self):
        self.threads.clear()
        self.streak, self.seen_rows = Streak(), ()
        for box in self.boxes:
            box.heard = box.sigterm_seen = False
            if box.sigterms and box.silence:  # Only Docker's events could show this stop.
                self.end(box)

    def docker_call_fails(self):
        for name in list(self.threads)[:1]:
            del self.threads[name]

    def database_comes_or_goes(self):
        self.database_up = not self.database_up

    def apache_comes_or_goes(self):
        self.apache_up = not self.apache_up
        self.slots = {n: s if s.active else Slot(n) for n, s in self.saved.items()}

    def balancer_sees_an_error(self):
        name = self.random.choice(sorted(self.slots))
        self.slots = self.slots | {name: replace(self.slots[name], failed=True)}

    def cold_boot(self):
        self.sidecar_dies()
        for box in self.boxes:
            if box.state == "running":
                self.end(box)

    def commandable(self, box):
        """A command that lands in the gap of a swap must be repeated, so none is given there."""
        if box.name in self.threads:
            return self.doing.get(box.name) == "draining" and box.state == "running"
        return not box.marked and box.state != "created"

    def operator_stops(self):
        # A marked worker's stop is seen only by a sidecar that lives through the drain.
        for box in self.pick(self.commandable):
            self.terminate(box)
            self.wanted[box.name] = "exited"
            while box.marked:
                self.advance(box)
                self.advance_thread(box.name)

    def operator_pauses(self):
        for box in self.pick(lambda b: b.does(Phase.READY) and self.commandable(b)):
            box.state = self.wanted[box.name] = "paused"

    def operator_resumes(self):
        for box in self.pick(lambda box: box.state == self.wanted[box.name] != "running"):
            if box.state == "exited":
                self.start(box)
            box.state = self.wanted[box.name] = "running"

    def scale_up(self):
        if len(self.wanted) < SLOTS - 2:
            number = next(self.numbers)
            self.boxes.append(box := Box(f"id{number}", f"w{number}"))
            self.start(box)
            self.wanted[box.name] = "running"

    def scale_down(self):
        for box in self.pick(lambda box: self.commandable(box) and len(self.wanted) > 1):
            self.boxes.remove(box)
            self.threads.pop(box.name, None)
            del self.wanted[box.name]

    FAULTS = (
        *(overrun, overrun, overrun, stall, flag_by_hand, crash, freeze_or_thaw, sidecar_dies),
        *(docker_call_fails, database_comes_or_goes, apache_comes_or_goes, cold_boot),
        *(balancer_sees_an_error, operator_stops, operator_pauses, operator_resumes),
        *(scale_up, scale_down),
    )

    # The sidecar.

    def observe(self):
        if self.database_up:
            self.seen_rows = tuple(self.rows)

        def worker(box):
            running = box.state == "running"
            phase = Phase.READY if box.silence and box.phase is Phase.DRAINING else box.phase
            report = Report(box.run, phase, 0, box.overrun, 1) if box.heard else None
            return self.worker_type(
                Container(box.id, box.name, box.state, box.address, box.marked, box.replaces),
                Reading(report, box.silence) if running else Reading(),
                tuple(row for row in self.seen_rows if row.container == box.id),
                box.name in self.threads,
                box.sigterm_seen,
            )

        slots = tuple(self.slots.values()) if self.apache_up else None
        return model.Snapshot(tuple(map(worker, self.boxes)), slots)

    def sidecar_pass(self):
        policy, snapshot = self.policy, self.observe()
        self.streak = self.streak.after(snapshot, self.now)
        boxes = {box.id: box for box in self.boxes}
        self.saved = self.slots
        for action in policy.plan(snapshot, self.streak.pausing(snapshot.size, self.now)):
            match action:
                case policy.Activate(slot, worker):
                    opened = Slot(slot.name, worker.id, worker.container.address, active=True)
                    self.slots = self.slots | {slot.name: opened}
                case policy.Deactivate(slot):
                    self.check_closing(slot, boxes.get(slot.route))
                    self.slots = self.slots | {slot.name: replace(slot, active=False)}
                case policy.Replace(worker, drain=drain):
                    self.check_replacing(boxes[worker.id], drain)
                    self.streak = self.streak.after_replacing([worker], self.now)
                    self.doing[worker.name] = None
                    self.threads[worker.name] = self.replacement(boxes[worker.id], drain)
                case policy.Kill(worker):
                    assert boxes[worker.id].silence >= FROZEN_AFTER, "a drain was cut short"
                    self.end(boxes[worker.id])
                case policy.StartClone(worker):
                    self.threads[worker.name] = self.clone_start(boxes[worker.id])

    # The promises.

    def is_dead(self, box):
        flagged = any(row.run == box.run for row in self.rows)
        return box.overrun or flagged or box.silence >= FROZEN_AFTER

    def is_leaving(self, box):
        return box.marked or box.name in self.threads

    def serves(self, box):
        return box.does(Phase.READY) and self.in_rotation(box) and not self.is_leaving(box)

    def is_coming(self, box):
        unstarted_clone = box.state == "created" and box.replaces
        silent = box.state == "running" and box.silence and not box.sigterms
        return box.does(Phase.STARTING) or box.state == "restarting" or unstarted_clone or silent

    def check_closing(self, slot, box):
        if box and box.address == slot.address and self.serves(box):
            assert self.is_dead(box), "a healthy worker left rotation"

    def check_replacing(self, box, drain):
        assert drain or box.silence >= FROZEN_AFTER, "a worker that could drain was killed"
        if box.marked:
            return
        assert self.is_dead(box), "a healthy worker was replaced"
        assert self.wanted[box.name] == "running", "the operator's worker was replaced"
        listed = any(slot.active and slot.route == box.id for slot in self.slots.values())
        assert not (listed and self.apache_up), "a worker was told to go while it was in rotation"
        others = [other for other in self.boxes if other.name != box.name]
        out = {o.name for o in others if self.is_leaving(o) or (o.replaces and self.is_coming(o))}
        size = sum(wish == "running" for wish in self.wanted.values())
        # A worker that the operator is stopping counts until the sidecar has heard from it.
        size += sum(o.state == "running" != self.wanted[o.name] and not o.heard for o in others)
        if box.silence < FROZEN_AFTER:
            assert len(out) + 1 <= max(1, size // 2) or not out, "more than half of the pool is out"
        if box.id in self.served_before and not any(map(self.serves, others)):
            waiting_helps = any(self.is_coming(o) or self.is_leaving(o) for o in others)
            assert not waiting_helps, "the pool emptied itself"

    def check_always(self):
        assert {box.name for box in self.boxes} == self.wanted.keys(), "the pool's size changed"
        for box in self.boxes:
            if self.wanted[box.name] != "running":
                assert box.state == self.wanted[box.name] or box.sigterms, "a stop was undone"
        running = [box.name for box in self.boxes if box.state == "running"]
        assert len(running) == len(set(running)), "twins are running"
        routes = [slot.route for slot in self.slots.values() if slot.route]
        assert len(routes) == len(set(routes)), "two slots have one route"

    def is_right(self):
        active = {(s.route, s.address, s.failed) for s in self.slots.values() if s.active}
        due = [box for box in self.boxes if self.wanted[box.name] == "running"]
        return (
            sorted((b.name, b.state) for b in self.boxes) == sorted(self.wanted.items())
            and all(self.serves(box) and not self.is_dead(box) for box in due)
            and active == {(box.id, box.address, False) for box in due}
            and not any(box.marked for box in self.boxes)
        )

    # A schedule.

    def take(self, step, *arguments):
        self.served_before = {box.id for box in self.boxes if self.serves(box)}
        step(*arguments)
        self.check_always()

    def run(self, steps):
        for _ in range(steps):
            self.now += 1
            chance = self.random.random()
            if chance < 0.25:
                self.take(self.random.choice(self.FAULTS), self)
            elif chance < 0.5:
                self.take(self.sidecar_pass)
            elif chance < 0.75 and self.threads:
                self.take(self.advance_thread, self.random.choice(sorted(self.threads)))
            else:
                self.take(self.advance, self.random.choice(self.boxes))
        self.settle()

    def settle(self):
        """Once the faults end, the pool must come right with nobody's help."""
        self.apache_up = self.database_up = True
        for _ in range(100):
            self.now += 10
            self.take(self.sidecar_pass)
            if self.is_right():
                return
            for _ in range(3):
                for name in list(self.threads):
                    self.advance_thread(name)
                for box in self.boxes:
                    self.advance(box)
            self.check_always()
        raise AssertionError("the pool never came right")
