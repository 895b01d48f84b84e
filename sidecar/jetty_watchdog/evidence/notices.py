"""What a worker tells of once, apart from its state: see Notices.java."""

from functools import cached_property

from msgspec import Struct

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.decoding import Count, Seconds, Text, Texts
from jetty_watchdog.evidence.diagnosis import Diagnosis, diagnose
from jetty_watchdog.evidence.pages import pattern_of
from jetty_watchdog.evidence.stacks import Sample, Stack


class _Notice(Struct, frozen=True, dict=True, tag_field="note"):
    pass


class Remark(_Notice, frozen=True, tag="remark"):
    text: Text  # The rest of a sentence that begins with the worker's name.


class Slow(_Notice, frozen=True, tag="slow"):
    request: Text
    request_id: Text
    seconds: Seconds
    state: Text
    stack: Stack
    on_cpu: bool
    packages: Texts

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose([Sample(self.state, self.stack, self.on_cpu)], None, self.packages)


class BusyThread(_Notice, frozen=True, tag="busy thread"):
    thread: Text
    seconds: Seconds
    stack: Stack
    packages: Texts

    @property
    def place(self) -> str:
        return stacks.place(self.stack, self.packages)


class Timing(_Notice, frozen=True, tag="timing"):
    """Requests for one path that took 100 ms or more."""

    request: Text
    count: Count
    seconds: Seconds  # Of the longest.

    @property
    def method(self) -> str:
        return self.request.partition(" ")[0][:20]

    @property
    def pattern(self) -> str:
        return pattern_of(self.request.partition(" ")[2])


Notice = Remark | Slow | BusyThread | Timing
