"""Models of mod_jk, the probes, the database and the releases volume."""

from dataclasses import replace

from jetty_watchdog.clients.broadcast import Broadcast
from jetty_watchdog.clients.mod_jk import BalancerError
from jetty_watchdog.pool.model import Flag, Reading, Slot
from jetty_watchdog.pool.runs import Runs
from jetty_watchdog.releases.links import NOTHING


class ModJk:
    def __init__(self, promises, slots):
        self.promises = promises
        self.by_name = {f"s{n}": Slot(f"s{n}") for n in range(slots)}
        self.saved = tuple(self.by_name.values())
        self.answers = self.takes_changes = True

    def has(self, box):
        return any(slot.active and slot.address == box.address for slot in self.by_name.values())

    @property
    def is_full(self):
        return all(slot.active for slot in self.by_name.values())

    def restart(self):
        self.by_name = {slot.name: slot if slot.active else Slot(slot.name) for slot in self.saved}

    def slots(self, pool, apaches):
        if not self.answers:
            raise BalancerError("no answer")
        return tuple(replace(slot, apache=apaches[0]) for slot in self.by_name.values())

    def activate(self, pool, slot, container):
        self._change(Slot(slot.name, container.id, container.address, active=True))
        self.promises.opened(container.id)

    def deactivate(self, pool, slot):
        self.promises.closing(slot)
        self._change(replace(slot, active=False))

    def _change(self, slot):
        if not self.takes_changes:
            raise BalancerError("refused")
        self.by_name[slot.name] = slot


class Probes:
    def __init__(self, world):
        self.world = world
        self.broadcast = Broadcast()
        self.runs = Runs()
        self.readings = {}

    def listen(self):
        """As the probes' threads do, between any two steps."""
        self.readings = {}
        for box in self.world.boxes:
            if box.state == "running":
                self.readings[box.id] = Reading(box.report() if box.heard else None, box.silence)
                if box.heard:
                    self.runs.hear(self.readings[box.id].report, self.world.tick())

    def read(self, containers):
        return self.readings

    def with_reports(self, exits):
        return tuple(map(self.runs.with_report, exits))

    def take_notices(self):
        return []


class Database:
    def __init__(self):
        self.is_up = True
        self.flags = {}  # By run.
        self.incidents = {}
        self.incident_ids = {}

    def flag(self, container, death):
        if self.is_up:
            self.flags.setdefault(death.run, Flag("jetty", container, death))

    def add_incident(self, incident):
        self.incidents[incident.run] = incident
        self.flag(incident.container, replace(incident.death, run=incident.run))


class Links:
    def __init__(self):
        self.targets = {"current": "v0"}
        self.record = self.container = None

    def resolve(self, environment):
        return self.targets.get(environment.get("RELEASE"), self.targets["current"])

    def release(self, link):
        return self.targets.get(link, NOTHING)

    @property
    def is_staged(self):
        return "next" in self.targets

    def staged(self):
        return self.targets["next"]

    def begin_trial(self, worker, release):
        self.targets[worker] = release
        return worker

    def end_trials(self):
        self.targets = {k: v for k, v in self.targets.items() if k in ("current", "previous")}

    def promote(self, release, previous, container):
        self.targets |= {"current": release, "previous": previous}
        self.container = container

    def previous_container(self):
        return self.container

    def deploy_record(self):
        return self.record

    def save_deploy_record(self, record):
        self.record = record

    def forget_deploy_record(self):
        self.record = None
