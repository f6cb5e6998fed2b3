# templates/dashboard.yaml fills in the release's selector, and lays the panels out three to a row.
schemaVersion: 39
tags: [everlearn]
time: {from: now-6h, to: now}
refresh: 30s
templating:
  list:
    - {name: source, label: Prometheus, type: datasource, query: prometheus}
panels:
  - title: Requests
    unit: reqps
    targets:
      - expr: sum by (route) (rate(everlearn_requests_total{$release, route!~"/healthz|/readyz|/metrics"}[$__rate_interval]))
        legendFormat: "{{route}}"
  - title: Refused and failed requests
    unit: reqps
    targets:
      - expr: sum by (status) (rate(everlearn_requests_total{$release, route!~"/healthz|/readyz|/metrics", status=~"[45].."}[$__rate_interval]))
        legendFormat: "{{status}}"
  - title: Latency
    unit: s
    targets:
      - expr: histogram_quantile(0.5, sum by (route, le) (rate(everlearn_request_seconds_bucket{$release, route=~"/generate|/classify|/answer"}[$__rate_interval])))
        legendFormat: "{{route}} median"
      - expr: histogram_quantile(0.95, sum by (route, le) (rate(everlearn_request_seconds_bucket{$release, route=~"/generate|/classify|/answer"}[$__rate_interval])))
        legendFormat: "{{route}} p95"
  - title: Waiting and computing, p95
    unit: s
    targets:
      - expr: histogram_quantile(0.95, sum by (model, stage, le) (rate(everlearn_stage_seconds_bucket{$release}[$__rate_interval])))
        legendFormat: "{{model}} {{stage}}"
  - title: Mean batch size
    unit: short
    targets:
      - expr: sum by (model) (rate(everlearn_batch_size_sum{$release}[$__rate_interval])) / sum by (model) (rate(everlearn_batch_size_count{$release}[$__rate_interval]))
        legendFormat: "{{model}}"
  - title: Waiting requests
    unit: short
    targets:
      - expr: sum by (model) (everlearn_waiting_requests{$release})
        legendFormat: "{{model}}"
  - title: Tasks
    unit: short
    targets:
      - expr: max by (status) (everlearn_tasks{$release})
        legendFormat: "{{status}}"
  - title: Versions
    unit: short
    targets:
      - expr: max by (model) (everlearn_live_version{$release})
        legendFormat: "{{model}} live"
      - expr: min by (model) (everlearn_serving_version{$release})
        legendFormat: "{{model}} lowest served"
  - title: The live version's score on each task
    unit: short
    targets:
      - expr: max by (model, task, score) (everlearn_task_score{$release})
        legendFormat: "{{model}} {{task}} {{score}}"
  - title: Where wordings come from
    unit: percentunit
    targets:
      - expr: sum by (model, source) (rate(everlearn_generated_total{$release}[$__rate_interval])) / on (model) group_left sum by (model) (rate(everlearn_generated_total{$release}[$__rate_interval]))
        legendFormat: "{{model}} {{source}}"
  - title: Replies by version
    unit: reqps
    targets:
      - expr: sum by (model, version) (rate(everlearn_replies_total{$release}[$__rate_interval]))
        legendFormat: "{{model}} v{{version}}"
  - title: Out of scope, no answer, low score and plain wording
    unit: percentunit
    targets:
      - expr: sum by (model, version, outcome) (rate(everlearn_replies_total{$release, outcome!="answered"}[$__rate_interval])) / on (model, version) group_left sum by (model, version) (rate(everlearn_replies_total{$release}[$__rate_interval]))
        legendFormat: "{{model}} v{{version}} {{outcome}}"
  - title: The commonest labels
    unit: reqps
    targets:
      - expr: topk by (model) (10, sum by (model, version, label) (rate(everlearn_replies_total{$release, label!=""}[$__rate_interval])))
        legendFormat: "{{model}} v{{version}} {{label}}"
  - title: Servers
    unit: short
    targets:
      - expr: sum(up{$release})
        legendFormat: up
      - expr: sum(everlearn_database_up{$release})
        legendFormat: reaching the database
  - title: Servers' memory
    unit: bytes
    targets:
      - expr: process_resident_memory_bytes{$release}
        legendFormat: "{{pod}}"
