rule_files: [../../../examples/kubernetes/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'nyl_unit_drifted{environment="dev",unit="a"}', values: 1+0x30}
      - {series: 'nyl_unit_drifted{environment="dev",unit="b"}', values: 0+0x30}
      - {series: 'nyl_unit_state{environment="dev",unit="a",state="failed"}', values: 0+0x30}
      - {series: 'nyl_unit_state{environment="dev",unit="a",state="drifted"}', values: 1+0x30}
      - {series: 'nyl_unit_state{environment="dev",unit="b",state="failed"}', values: 1+0x30}
      # b is as large, in a backend with no limit.
      - {series: 'nyl_unit_state_size_bytes{environment="dev",unit="a"}', values: 917504+0x30}
      - {series: 'nyl_unit_state_size_bytes{environment="dev",unit="b"}', values: 917504+0x30}
      - {series: 'nyl_unit_state_size_limit_bytes{environment="dev",unit="a"}', values: 1048576+0x30}
      - {series: 'nyl_watch_last_reconcile_exit_code{follow="origin/done"}', values: 0+0x30}
      - {series: 'nyl_watch_last_reconcile_exit_code{follow="origin/waits"}', values: 2+0x30}
      - {series: 'nyl_watch_last_reconcile_exit_code{follow="origin/fails"}', values: 1+0x30}
      - {series: 'nyl_watch_readable{follow="origin/fails"}', values: 0+0x30}
    alert_rule_test:
      - alertname: NylUnitDrifted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {environment: dev, unit: a, severity: warning}
            exp_annotations: {summary: a in dev has drifted}
      - alertname: NylUnitFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {environment: dev, unit: b, state: failed, severity: critical}
            exp_annotations: {summary: b in dev is failed}
      - alertname: NylStateNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: {environment: dev, unit: a, severity: warning}
            exp_annotations: {summary: The state of a in dev fills 87.5% of its Secret}
      - alertname: NylReconcileFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {follow: origin/fails, severity: critical}
            exp_annotations: {summary: The last reconcile of origin/fails exited 1}
      - alertname: NylUnreadable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {follow: origin/fails, severity: critical}
            exp_annotations: {summary: nyl can't read its manifests or its state}
      - alertname: NylNotFetching
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 'nyl is down, or has not fetched its branch for two hours'}
