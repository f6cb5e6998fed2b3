# For `promtool test rules`. A check with no exp_alerts expects silence.
rule_files: [rules.yaml]
tests:
  - name: one server goes, and then the other
    interval: 1m
    input_series:
      - series: up{namespace="talk", job="demo-everlearn", pod="a"}
        values: 0x20
      - series: up{namespace="talk", job="demo-everlearn", pod="b"}
        values: 1x9 0x10
    alert_rule_test:
      - {alertname: EverlearnDown, eval_time: 9m}
      - alertname: EverlearnDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: critical}
            exp_annotations:
              summary: No server answers Prometheus. Check the pods, the migration and the network policy.

  - name: only another release's servers are there
    interval: 1m
    input_series:
      - series: up{namespace="other", job="demo-everlearn"}
        values: 1x10
    alert_rule_test:
      - alertname: EverlearnDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: critical}
            exp_annotations:
              summary: No server answers Prometheus. Check the pods, the migration and the network policy.

  - name: the database restarts, and later stays away
    interval: 1m
    input_series:
      - series: everlearn_database_up{namespace="talk", job="demo-everlearn", pod="a"}
        values: 1 1 0 1 1 1 0x10
      - series: everlearn_database_up{namespace="talk", job="demo-everlearn", pod="b"}
        values: 1x20
    alert_rule_test:
      - {alertname: EverlearnDatabaseDown, eval_time: 2m}
      - alertname: EverlearnDatabaseDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: critical}
            exp_annotations:
              summary: A server can't reach the database. Inference goes on, but it can store nothing.

  - name: probes and callers' mistakes are not errors
    interval: 1m
    input_series:
      - series: everlearn_requests_total{namespace="talk", job="demo-everlearn", route="/generate", status="200"}
        values: 0+90x40
      - series: everlearn_requests_total{namespace="talk", job="demo-everlearn", route="/generate", status="422"}
        values: 0+5x40
      - series: everlearn_requests_total{namespace="talk", job="demo-everlearn", route="/readyz", status="503"}
        values: 0+50x40
      - series: everlearn_requests_total{namespace="talk", job="demo-everlearn", route="/generate", status="500"}
        values: 0x20 5+5x20
    alert_rule_test:
      - {alertname: EverlearnErrors, eval_time: 19m}
      - alertname: EverlearnErrors
        eval_time: 35m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: critical}
            exp_annotations:
              summary: 5% of requests fail. See the servers' logs.

  - name: a burst of refusals, and then a steady flow
    interval: 1m
    input_series:
      - series: everlearn_requests_total{namespace="talk", job="demo-everlearn", route="/classify", status="429"}
        values: 0x5 50x14 60+10x20
    alert_rule_test:
      - {alertname: EverlearnOverloaded, eval_time: 11m}
      - alertname: EverlearnOverloaded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning}
            exp_annotations:
              summary: Servers are turning requests away. Add replicas.

  - name: uploads may be slow, but not answers
    interval: 1m
    input_series:
      - series: everlearn_request_seconds_bucket{namespace="talk", job="demo-everlearn", route="/tasks", le="0.5"}
        values: 0x60
      - series: everlearn_request_seconds_bucket{namespace="talk", job="demo-everlearn", route="/tasks", le="5"}
        values: 0+10x60
      - series: everlearn_request_seconds_bucket{namespace="talk", job="demo-everlearn", route="/tasks", le="+Inf"}
        values: 0+10x60
      - series: everlearn_request_seconds_bucket{namespace="talk", job="demo-everlearn", route="/answer", le="0.5"}
        values: 0+10x20 200x40
      - series: everlearn_request_seconds_bucket{namespace="talk", job="demo-everlearn", route="/answer", le="5"}
        values: 0+10x60
      - series: everlearn_request_seconds_bucket{namespace="talk", job="demo-everlearn", route="/answer", le="+Inf"}
        values: 0+10x60
    alert_rule_test:
      - {alertname: EverlearnSlow, eval_time: 20m}
      - alertname: EverlearnSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning, route: /answer}
            exp_annotations:
              summary: /answer is slow. The dashboard shows whether requests wait or compute.

  - name: one replica loads a new version, and the other never does
    interval: 1m
    input_series:
      - series: everlearn_live_version{namespace="talk", job="demo-everlearn", pod="a", model="reader"}
        values: 1 2x20
      - series: everlearn_live_version{namespace="talk", job="demo-everlearn", pod="b", model="reader"}
        values: 1 2x20
      - series: everlearn_serving_version{namespace="talk", job="demo-everlearn", pod="a", model="reader"}
        values: 1 1 2x20
      - series: everlearn_serving_version{namespace="talk", job="demo-everlearn", pod="b", model="reader"}
        values: 1x20
    alert_rule_test:
      - {alertname: EverlearnVersionNotServed, eval_time: 3m}
      - alertname: EverlearnVersionNotServed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning, pod: b, model: reader}
            exp_annotations:
              summary: b does not serve the live version of reader. GET /models/reader says why.

  - name: a replica has loaded no version at all
    interval: 1m
    input_series:
      - series: everlearn_live_version{namespace="talk", job="demo-everlearn", pod="b", model="reader"}
        values: 1x20
    alert_rule_test:
      - alertname: EverlearnVersionNotServed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning, pod: b, model: reader}
            exp_annotations:
              summary: b does not serve the live version of reader. GET /models/reader says why.

  - name: tasks wait for a busy learner, and then for none
    interval: 1m
    input_series:
      - series: everlearn_tasks{namespace="talk", job="demo-everlearn", status="queued"}
        values: 2x40
      - series: everlearn_tasks{namespace="talk", job="demo-everlearn", status="running"}
        values: 1x19 0x20
    alert_rule_test:
      - {alertname: EverlearnQueueStalled, eval_time: 19m}
      - alertname: EverlearnQueueStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning}
            exp_annotations:
              summary: Tasks are queued and none is running. Check the learners.

  - name: tasks end every 100 minutes, and then stop ending
    interval: 1m
    input_series:
      - series: everlearn_tasks{namespace="talk", job="demo-everlearn", status="running"}
        values: 1x420
      - series: everlearn_tasks{namespace="talk", job="demo-everlearn", status="published"}
        values: 0x99 1x99 2x220
    alert_rule_test:
      - {alertname: EverlearnTaskStuck, eval_time: 199m}
      - alertname: EverlearnTaskStuck
        eval_time: 400m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning}
            exp_annotations:
              summary: A task is running and none has ended for three hours. Check the learners.

  - name: a new replica repeats old rejections, and then there is another
    interval: 1m
    input_series:
      - series: everlearn_tasks{namespace="talk", job="demo-everlearn", pod="a", status="rejected"}
        values: 3x9 stale
      - series: everlearn_tasks{namespace="talk", job="demo-everlearn", pod="b", status="rejected"}
        values: _x8 3x11 4x60
    alert_rule_test:
      - {alertname: EverlearnTaskNotPublished, eval_time: 15m}
      - alertname: EverlearnTaskNotPublished
        eval_time: 22m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: warning, status: rejected}
            exp_annotations:
              summary: A task ended as rejected. `everlearn tasks` says why.
      - {alertname: EverlearnTaskNotPublished, eval_time: 60m}

  - name: plain wording counts only once a model has been trained
    interval: 1m
    input_series:
      - series: everlearn_generated_total{namespace="talk", job="demo-everlearn", model="generator", source="plain"}
        values: 0+10x100
      - series: everlearn_generated_total{namespace="talk", job="demo-everlearn", model="generator", source="model"}
        values: 0+10x100
      - series: everlearn_live_version{namespace="talk", job="demo-everlearn", model="generator"}
        values: 0x49 1x50
    alert_rule_test:
      - {alertname: EverlearnPlainReplies, eval_time: 45m}
      - alertname: EverlearnPlainReplies
        eval_time: 90m
        exp_alerts:
          - exp_labels: {namespace: talk, job: demo-everlearn, severity: info, model: generator}
            exp_annotations:
              summary: 50% of generator's replies are in plain wording. Teach it those acts.
