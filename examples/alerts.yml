# Prometheus's alert rules for the dashboard's /metrics. See docs/monitoring.md.

groups:
  - name: jetty-watchdog
    rules:
      - alert: JettyWatchdogSidecarQuiet
        expr: jetty_watchdog_last_pass_age_seconds > 30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The sidecar makes no passes, so no worker is replaced.

      - alert: JettyWatchdogDatabaseDown
        expr: jetty_watchdog_database_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The database does not answer, so sessions end with their workers.

      - alert: JettyWatchdogPoolEmpty
        expr: sum without (state) (jetty_watchdog_workers{state=~"serving|dead"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker of {{ $labels.pool }} serves.

      - alert: JettyWatchdogPoolDegraded
        expr: sum without (state) (jetty_watchdog_workers{state!~"serving|on trial"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The pool {{ $labels.pool }} has not been whole for 10 minutes.

      - alert: JettyWatchdogWorkersKeepDying
        expr: sum without (cause) (increase(jetty_watchdog_replacements_total{cause!~"flagged|recycled"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: More than five workers of {{ $labels.pool }} have died in 15 minutes.

      - alert: JettyWatchdogBystandersLost
        expr: increase(jetty_watchdog_bystanders_lost_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Healthy requests of {{ $labels.pool }} were cut off with their worker.

      - alert: JettyWatchdogLeftPaused
        expr: jetty_watchdog_paused == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Replacements have been paused for an hour.
