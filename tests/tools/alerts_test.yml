rule_files: [/project/examples/alerts.yml]
tests:
  - name: a healthy pool, with one ordinary replacement and some recycling
    interval: 1m
    input_series:
      - {series: jetty_watchdog_last_pass_age_seconds, values: 3x70}
      - {series: jetty_watchdog_database_up, values: 1x70}
      - {series: jetty_watchdog_paused, values: 0x70}
      - {series: 'jetty_watchdog_workers{pool="a", state="serving"}', values: 3x68 2 2}
      - {series: 'jetty_watchdog_workers{pool="a", state="starting"}', values: 0x68 1 1}
      - {series: 'jetty_watchdog_replacements_total{pool="a", cause="loop"}', values: 0x68 1 1}
      - {series: 'jetty_watchdog_replacements_total{pool="a", cause="recycled"}', values: 0+1x70}
      - {series: 'jetty_watchdog_bystanders_lost_total{pool="a"}', values: 4x70}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 70m, exp_samples: []}

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: jetty_watchdog_last_pass_age_seconds, values: 0+60x70}
      - {series: jetty_watchdog_database_up, values: 0x70}
      - {series: jetty_watchdog_paused, values: 1x70}
      - {series: 'jetty_watchdog_workers{pool="a", state="serving"}', values: 0x70}
      - {series: 'jetty_watchdog_workers{pool="a", state="starting"}', values: 3x70}
      - {series: 'jetty_watchdog_replacements_total{pool="a", cause="loop"}', values: 0+1x70}
      - {series: 'jetty_watchdog_bystanders_lost_total{pool="a"}', values: 0+1x70}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 70m, exp_samples: [{labels: "{}", value: 7}]}
