"""A seeded schedule of faults and of commands, with the promises checked after each step."""

import itertools
import random
from contextlib import suppress
from dataclasses import dataclass, field, replace

from harness.simulation.docker import Docker
from harness.simulation.parts import Database, Links, ModJk
from harness.simulation.promises import Promises
from harness.simulation.sidecar import Sidecar
from harness.simulation.threads import SteppedThreads
from harness.values import LOOP
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.evidence.messages import Phase
from jetty_watchdog.pool.model import Death, Reason

WAIT = replace(LOOP, state="WAITING")
SLOTS = 8


@dataclass
class Deploy:
    old: tuple
    new: tuple
    release: str
    started: set = field(default_factory=set)  # The new workers that have been ready.


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count(1)
        self.now = 0
        self.keeps_logs = self.random.random() < 0.9
        self.paused = self.has_mixed_versions = False
        self.wanted = {}  # The operator's wish for each name: running, exited or paused.
        self.stopped_by_hand, self.draining = set(), set()
        self.deploy = None
        self.deploys = []  # Whether each one that has ended took effect.
        self.promises = Promises(self)
        self.threads = SteppedThreads()
        self.docker = Docker(self, addresses=4 * SLOTS)
        self.boxes = self.docker.boxes
        self.mod_jk, self.database, self.links = ModJk(self.promises, SLOTS), Database(), Links()
        self.sidecar = Sidecar(self)
        for _ in range(self.random.randint(1, 6)):
            self.scale_up()
        self.settle()

    def tick(self):
        """No two things happen at the same time."""
        self.now += 1e-6
        return self.now

    def pick(self, condition):
        boxes = [box for box in self.boxes if condition(box)]
        return [self.random.choice(boxes)] if boxes else []

    def others(self, box):
        return [other for other in self.boxes if other.name != box.name]

    # The faults.

    def overrun(self):
        for box in self.pick(self.promises.serves):
            box.overrun = box.overrun or self.random.choice([LOOP, WAIT])
            self.database.flag(box.id, Death.by(box.overrun, box.run))

    def stall(self):
        for box in filter(self.promises.serves, self.boxes):
            box.overrun = box.overrun or WAIT

    def wear(self):
        for box in filter(self.promises.serves, self.boxes):
            box.worn = box.worn or self.random.choice(["", "it is old"])

    def crash(self):
        for box in self.pick(lambda box: box.state == "running"):
            self.docker.end(box, 137)

    def freeze_or_thaw(self):
        for box in self.pick(lambda box: box.state == "running" and not box.sigterms):
            box.silence = 0 if box.silence else 2

    def sidecar_dies(self):
        self.threads.end_all()
        self.draining.clear()
        for box in self.boxes:
            box.heard = False
            if box.state == "running" and box.sigterms and box.silence:
                self.docker.end(box, 137)  # Only Docker's events could show this stop.
        self.sidecar = Sidecar(self)

    def cold_boot(self):
        for box in self.boxes:
            if box.state == "running":
                self.docker.end(box, 255)
        self.sidecar_dies()

    def docker_call_fails(self):
        self.advance_thread(self.random.choice(["refused", "answer lost"]))

    def database_comes_or_goes(self):
        self.database.is_up = not self.database.is_up

    def apache_comes_or_goes(self):
        self.mod_jk.answers = not self.mod_jk.answers
        self.mod_jk.restart()

    def apache_refuses_changes_or_relents(self):
        self.mod_jk.takes_changes = not self.mod_jk.takes_changes

    def balancer_sees_an_error(self):
        slot = self.random.choice(list(self.mod_jk.by_name.values()))
        self.mod_jk.by_name[slot.name] = replace(slot, failed=True)

    # The operator.

    def flag_by_hand(self):
        for box in self.pick(lambda box: box.heard and box.state == "running"):
            if self.database.is_up:
                self.database.flag(box.id, Death(Reason.FLAGGED, box.run, "by hand"))
                self.promises.doomed_runs.add(box.run)

    def pauses_or_resumes(self):
        self.paused = not self.paused

    def commandable(self, box):
        """A command that lands in the gap of a swap must be repeated, so none is given there."""
        if self.deploy:
            return False
        if box.name in self.sidecar.busy_with:
            return box in self.draining and box.state == "running"
        return not box.marked and box.state != "created"

    def stops_a_worker(self):
        # A marked worker's stop is seen only by a sidecar that lives through the drain.
        for box in self.pick(self.commandable):
            self.docker.terminate(box)
            self.wanted[box.name] = "exited"
            self.stopped_by_hand.add(box.id)
            while box.name in self.sidecar.busy_with:
                self.docker.advance(box)
                self.advance_thread()

    def pauses_a_worker(self):
        for box in self.pick(lambda box: box.does(Phase.READY) and self.commandable(box)):
            box.state = self.wanted[box.name] = "paused"

    def starts_a_worker(self):
        for box in self.pick(lambda b: self.commandable(b) and b.state in ("exited", "paused")):
            if box.state == "exited":
                self.docker.boot(box)
            box.state = self.wanted[box.name] = "running"

    def scale_up(self):
        if len(self.wanted) < SLOTS - 2 and not self.deploy:
            self.docker.boot(box := self.docker.add(f"w{100 + next(self.numbers)}"))
            self.wanted[box.name] = "running"

    def scale_down(self):
        for box in self.pick(lambda box: self.commandable(box) and len(self.wanted) > 1):
            self.boxes.remove(box)
            del self.wanted[box.name]

    def deploys_a_release(self):
        """As ./deploy does."""
        with suppress(SetupError):
            self.sidecar.deployer.check()
            kind = self.random.choice(["v", "v", "v", "broken"])
            self.links.targets["next"] = f"{kind}{next(self.numbers)}"
            self.docker.add("template0")
            self._begin_deploy(is_rollback=False)

    def rolls_back(self):
        with suppress(SetupError):
            self._begin_deploy(is_rollback=True)

    def _begin_deploy(self, is_rollback):
        self.sidecar.deployer.begin(is_rollback)
        record = self.links.record
        self.deploy = Deploy(record.old, record.new, record.release)

    def calls_a_deploy_off(self):
        self.sidecar.deployer.cancel()

    FAULTS = (
        *(overrun, overrun, overrun, stall, wear, crash, freeze_or_thaw, sidecar_dies, cold_boot),
        *(docker_call_fails, database_comes_or_goes, apache_comes_or_goes),
        *(apache_refuses_changes_or_relents, balancer_sees_an_error, flag_by_hand),
        *(
            pauses_or_resumes,
            stops_a_worker,
            pauses_a_worker,
            starts_a_worker,
            scale_up,
            scale_down,
        ),
        *(deploys_a_release, rolls_back, calls_a_deploy_off),
    )

    # A schedule.

    def advance_thread(self, fault=None):
        if self.threads.waiting:
            self.threads.advance(self.random.choice(self.threads.waiting), fault)

    def advance_everything(self):
        for thread in list(self.threads.waiting):
            self.threads.advance(thread)
        for box in self.boxes:
            self.docker.advance(box)

    def take(self, step, *arguments):
        self.promises.before_step()
        step(*arguments)
        self.sidecar.probes.listen()
        if deploy := self.deploy:
            deploy.started |= {box.name for box in self.boxes if box.does(Phase.READY)}
            if self.links.record is None:
                self._end_deploy(deploy)
        self.promises.always()

    def _end_deploy(self, deploy):
        rollout = self.sidecar.deployer.rollout
        self.promises.deploy_has_ended(deploy, rollout.failure or rollout.interrupted)
        self.deploy = None
        self.deploys.append(rollout.is_accepted)
        self.wanted = {box.name: self.wanted.get(box.name, "running") for box in self.boxes}

    def run(self, steps):
        """Few faults let a deploy come far, and many make them overlap."""
        trouble = self.random.choice([0.03, 0.1, 0.25])
        if self.random.random() < 0.4:
            self.take(self.deploys_a_release)
        for _ in range(steps):
            self.now += 0.2
            if self.random.random() < trouble:
                self.take(self.random.choice(self.FAULTS), self)
            elif (chance := self.random.random()) < 0.3:
                self.take(self.sidecar.one_pass)
            elif chance < 0.5:
                self.take(self.advance_thread)
            elif chance < 0.7:
                self.take(self.docker.advance, self.random.choice(self.boxes))
            else:
                self.take(self.advance_everything)
        self.settle()
        self.threads.end_all()

    def settle(self):
        """Once the faults end, the pool must come right with nobody's help."""
        self.mod_jk.answers = self.mod_jk.takes_changes = self.database.is_up = True
        self.paused = False
        for _ in range(150):
            self.now += 5
            self.take(self.sidecar.one_pass)
            if self.promises.is_right() and not self.threads.waiting:
                return self.promises.in_the_end()
            for _ in range(5):
                self.take(self.advance_everything)
        raise AssertionError("the pool never came right")
