# A rule file for Prometheus. For its operator, put `groups` into the spec of a PrometheusRule.
groups:
  - name: nyl
    rules:
      - alert: NylUnitDrifted
        expr: nyl_unit_drifted == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.unit }} in {{ $labels.environment }} has drifted'
      - alert: NylUnitFailed
        expr: nyl_unit_state{state=~"failed|uncertain"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.unit }} in {{ $labels.environment }} is {{ $labels.state }}'
      - alert: NylStateNearLimit
        expr: nyl_unit_state_size_bytes / nyl_unit_state_size_limit_bytes > 0.8
        labels: {severity: warning}
        annotations:
          summary: 'The state of {{ $labels.unit }} in {{ $labels.environment }} fills {{ $value | humanizePercentage }} of its Secret'
      # Exit status 2 only waits for a person. This also covers a refused commit, and a Secret that can't be written.
      - alert: NylReconcileFailing
        expr: nyl_watch_last_reconcile_exit_code != 0 != 2
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: 'The last reconcile of {{ $labels.follow }} exited {{ $value }}'
      # While these hold, the alerts on units are silent.
      - alert: NylUnreadable
        expr: nyl_watch_readable == 0 or nyl_environment_readable == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: nyl can't read its manifests or its state
      # It does not fetch during a run, so keep this above your longest.
      - alert: NylNotFetching
        expr: time() - nyl_watch_last_fetch_timestamp_seconds > 7200 or absent(nyl_watch_last_fetch_timestamp_seconds)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: nyl is down, or has not fetched its branch for two hours
