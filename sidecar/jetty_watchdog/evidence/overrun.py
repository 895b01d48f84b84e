"""A worker's evidence against a runaway."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from jetty_watchdog.evidence import stacks
from jetty_watchdog.evidence.diagnosis import Diagnosis, Scene, diagnose
from jetty_watchdog.evidence.stacks import Sample, Stack

MALFORMED = (AttributeError, KeyError, OverflowError, RecursionError, TypeError)


class Standing(StrEnum):
    """See WarmUp.java."""

    COLD = "cold"
    WARM = "warm"
    HAD_ITS_CHANCE = "had its chance"


@dataclass(frozen=True)
class Overrun:
    request: str  # The worker has taken the query's values out.
    request_id: str
    limit: float  # Seconds.
    state: str  # This and the next two are the sample at the deadline.
    stack: Stack
    on_cpu: bool = True
    samples: tuple[Sample, ...] = ()  # The earlier ones.
    scene: Scene | None = None
    packages: tuple[str, ...] = ()  # Of the application's own code.
    standing: Standing = Standing.WARM

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Raises ValueError for anything else: it comes from a JVM that runs foreign code."""
        try:
            return cls(
                request=stacks.text(data["request"]),
                request_id=stacks.text(data["request_id"]),
                limit=seconds(data["limit"]),
                **vars(Sample.from_json(data)),
                samples=tuple(map(Sample.from_json, list(data.get("samples", ()))[:8])),
                scene=Scene.from_json(data["scene"]) if data.get("scene") else None,
                packages=stacks.texts(data.get("packages", ())),
                standing=Standing(data.get("standing", Standing.WARM)),
            )
        except MALFORMED as error:
            raise ValueError(f"not an overrun: {error!r}") from error

    @property
    def all_samples(self) -> tuple[Sample, ...]:
        return (*self.samples, Sample(self.state, self.stack, self.on_cpu))

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.all_samples, self.scene, self.packages)

    def __str__(self) -> str:
        return f"{self.request} ran past its {self.limit:g}s limit, {self.diagnosis}"


def seconds(value: Any) -> float:
    if not 0 <= float(value) < 1e9:
        raise ValueError("not a duration")
    return float(value)
