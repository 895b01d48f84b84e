"""A worker's evidence against a runaway."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from jetty_watchdog.evidence.decoding import Seconds, Text, Texts
from jetty_watchdog.evidence.diagnosis import Diagnosis, ThreadDump, diagnose
from jetty_watchdog.evidence.stacks import Sample, Stack


class Standing(StrEnum):
    """See WarmUp.java."""

    COLD = "cold"
    WARM = "warm"
    HAD_ITS_CHANCE = "had its chance"


@dataclass(frozen=True)
class Overrun:
    request: Text  # The worker has taken the query's values out.
    request_id: Text
    limit: Seconds
    state: Text  # This and the next two are the sample at the deadline.
    stack: Stack
    on_cpu: bool
    samples: Annotated[tuple[Sample, ...], Meta(max_length=64)]  # The earlier ones.
    packages: Texts  # Of the application's own code.
    standing: Standing
    scene: ThreadDump | None = None  # None if the deadline came before it was taken.

    @property
    def all_samples(self) -> tuple[Sample, ...]:
        return (*self.samples, Sample(self.state, self.stack, self.on_cpu))

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.all_samples, self.scene, self.packages)

    def __str__(self) -> str:
        return f"{self.request} ran past its {self.limit:g}s limit, {self.diagnosis}"
