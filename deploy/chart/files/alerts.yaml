# templates/alerts.yaml fills in the release's selector and the thresholds.
groups:
  - name: everlearn
    rules:
      - alert: EverlearnDown
        expr: absent(up{$release}) or max by (namespace, job) (up{$release}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server answers Prometheus. Check the pods, the migration and the network policy.

      - alert: EverlearnDatabaseDown
        expr: min by (namespace, job) (everlearn_database_up{$release}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server can't reach the database. Inference goes on, but it can store nothing.

      # A server that is starting or draining answers its probes with 503, as it should.
      - alert: EverlearnErrors
        expr: |
          sum by (namespace, job) (rate(everlearn_requests_total{$release, route!~"/healthz|/readyz|/metrics", status=~"5.."}[5m]))
            / sum by (namespace, job) (rate(everlearn_requests_total{$release, route!~"/healthz|/readyz|/metrics"}[5m]))
            > $errorShare
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. See the servers' logs."

      - alert: EverlearnOverloaded
        expr: sum by (namespace, job) (rate(everlearn_requests_total{$release, status="429"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Servers are turning requests away. Add replicas.

      - alert: EverlearnSlow
        expr: |
          histogram_quantile(0.95, sum by (namespace, job, route, le) (
            rate(everlearn_request_seconds_bucket{$release, route=~"/generate|/classify|/answer"}[5m])
          )) > $slowSeconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.route }} is slow. The dashboard shows whether requests wait or compute."

      - alert: EverlearnVersionNotServed
        expr: |
          everlearn_live_version{$release}
            unless everlearn_serving_version{$release} == everlearn_live_version{$release}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} does not serve the live version of {{ $labels.model }}. GET /models/{{ $labels.model }} says why."

      - alert: EverlearnQueueStalled
        expr: |
          max by (namespace, job) (everlearn_tasks{$release, status="queued"}) > 0
            unless max by (namespace, job) (everlearn_tasks{$release, status="running"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tasks are queued and none is running. Check the learners.

      # A task whose learner died stays `running` until another learner takes it over.
      - alert: EverlearnTaskStuck
        expr: |
          max by (namespace, job) (everlearn_tasks{$release, status="running"}) > 0
            unless changes(sum by (namespace, job) (
              max by (namespace, job, status) (everlearn_tasks{$release, status!~"queued|running"})
            )[10m:1m]) > 0
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: A task is running and none has ended for three hours. Check the learners.

      # Every replica reports the same counts, and replicas come and go, so they are merged first.
      - alert: EverlearnTaskNotPublished
        expr: |
          max by (namespace, job, status) (everlearn_tasks{$release, status=~"failed|rejected"})
            > min by (namespace, job, status) (min_over_time(everlearn_tasks{$release, status=~"failed|rejected"}[30m]))
        labels: {severity: warning}
        annotations:
          summary: "A task ended as {{ $labels.status }}. `everlearn tasks` says why."

      # Before any training, plain wording is all that there is.
      - alert: EverlearnPlainReplies
        expr: |
          sum by (namespace, job, model) (rate(everlearn_generated_total{$release, source="plain"}[15m]))
            / sum by (namespace, job, model) (rate(everlearn_generated_total{$release}[15m]))
            > $plainShare
            and max by (namespace, job, model) (everlearn_live_version{$release}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.model }}'s replies are in plain wording. Teach it those acts."
