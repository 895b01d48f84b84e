"""Hands one pool's pass to the database, the alerts and the log. Nothing flows back from here."""

from collections.abc import Iterable, Sequence

from loguru import logger

from jetty_watchdog.common.config import Pool
from jetty_watchdog.db.writer import Writer
from jetty_watchdog.evidence.notices import Notice, Slow, Timing
from jetty_watchdog.pool.actions import Action
from jetty_watchdog.pool.quarantine import Quarantined
from jetty_watchdog.pool.snapshot import Snapshot
from jetty_watchdog.reporting import status
from jetty_watchdog.reporting.alerts import Alerts, Send
from jetty_watchdog.reporting.deploy_progress import DeployLog
from jetty_watchdog.reporting.incidents import IncidentTracker
from jetty_watchdog.reporting.notice_log import NoticeLog
from jetty_watchdog.reporting.pool_log import PoolLog


class Reporter:
    def __init__(self, pool: str, writer: Writer, send_alert: Send, now: float) -> None:
        self._writer = writer
        self._incidents = IncidentTracker()
        self._alerts = Alerts(pool, send_alert)
        self._pool_log = PoolLog(began_at=now)
        self._deploy_log = DeployLog(pool, in_detail=False)
        self._notice_log = NoticeLog()
        self._overruns = status.OverrunCount()

    def report(
        self,
        pool: Pool,
        snapshot: Snapshot,
        actions: Sequence[Action],
        notices: Iterable[tuple[str, Notice]],
        quarantine: frozenset[Quarantined],
    ) -> status.PoolStatus:
        changes = self._incidents.follow(snapshot, actions)
        for incident in (change.incident for change in changes if change.is_an_incident):
            self._writer.add_incident(incident)
            self._alerts.incident(incident, snapshot.now)
        self._alerts.see(snapshot)
        for line in self._deploy_log.progress(snapshot, actions).lines:
            logger.log(line.level, line.text)
        self._pool_log.tell(snapshot, actions, changes, self._writer.incident_ids)
        self._pool_log.quarantine(quarantine, snapshot.now)
        for worker, notice in notices:
            self._notice_log.tell(worker, notice)
            if isinstance(notice, Slow | Timing):
                self._writer.add_notice(pool.name, notice)
        self._overruns.see(snapshot)
        return status.of_pool(pool, snapshot, actions, quarantine, self._overruns)
