"""Quantities and records in words, as the log, the commands and the dashboard share them."""

from datetime import UTC, datetime

from jetty_watchdog.common.types import Json


def span(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(0, seconds):.0f}s"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def requests(count: int) -> str:
    return {0: "no request", 1: "1 request"}.get(count, f"{count} requests")


def facts(incident: Json) -> list[tuple[str, str]]:
    """The outline of a stored incident, less what is not known."""
    overrun, lost, seconds = incident["overrun"], incident["lost"], incident["seconds"]
    count = incident["of_this_cause"]
    finished = max(0, (incident["bystanders"] or 0) - (lost or 0))
    known = {
        "When": moment(incident["occurred_at"]),
        "Worker": f"{incident['worker'] or incident['container']}, in the pool {incident['pool']}",
        "Version": incident["version"],
        "Kind": count and f"{incident['kind']} (incidents with this cause: {count})",
        "Request": overrun and overrun["request"],
        "Request id": overrun and overrun["request_id"],
        "Culprit": incident["diagnosis"] and incident["diagnosis"]["place"],
        "Bystanders": lost is not None and f"{finished} finished, {lost} lost",
        "Recovery": seconds is not None and f"{seconds:.1f}s",
    }
    return [(label, value) for label, value in known.items() if value]


def headline(incident: Json) -> str:
    brief = " at ".join(filter(None, (incident["cause"], incident["culprit"])))
    return str(incident["summary"] or brief or "flagged, and not replaced yet")
