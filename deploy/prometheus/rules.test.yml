# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 30s

# Samples are a minute apart: "0+60x10" rises by 60 ten times, and "5x10" stays for ten.
tests:
  - name: the four measures sum over routers, and an idle capability has none
    interval: 1m
    input_series:
      - series: reach_tasks_routed_total{namespace="shop", capability="pay", result="found"}
        values: 0+45x10
      - series: reach_tasks_routed_total{namespace="shop", capability="pay", result="unfound"}
        values: 0+15x10
      - series: reach_tasks_routed_total{namespace="shop", capability="idle", result="found"}
        values: 0x10
      - series: reach_tasks_ended_total{namespace="shop", capability="pay", outcome="succeeded", instance="a"}
        values: 0+15x10
      - series: reach_tasks_ended_total{namespace="shop", capability="pay", outcome="succeeded", instance="b"}
        values: 0+15x10
      - series: reach_tasks_ended_total{namespace="shop", capability="pay", outcome="failed"}
        values: 0+30x10
      - series: reach_tasks_ended_total{namespace="shop", capability="pay", outcome="canceled"}
        values: 0+30x10
      - series: reach_task_wait_seconds_bucket{namespace="shop", capability="pay", le="1"}
        values: 0x10
      - series: reach_task_wait_seconds_bucket{namespace="shop", capability="pay", le="2"}
        values: 0+60x10
      - series: reach_task_wait_seconds_bucket{namespace="shop", capability="pay", le="+Inf"}
        values: 0+60x10
      - series: reach_task_wait_seconds_bucket{namespace="shop", capability="idle", le="1"}
        values: 0x10
      - series: reach_task_wait_seconds_bucket{namespace="shop", capability="idle", le="+Inf"}
        values: 0x10
      - series: reach_context_reads_total{namespace="shop", result="hit"}
        values: 0+15x10
      - series: reach_context_reads_total{namespace="shop", result="miss"}
        values: 0+45x10
    promql_expr_test:
      - eval_time: 10m
        expr: round(capability:reach_found:ratio_rate5m, 0.01)
        exp_samples:
          - { labels: '{namespace="shop", capability="pay"}', value: 0.75 }
      - eval_time: 10m
        expr: round(capability:reach_task_wait_seconds:p95_rate5m, 0.01)
        exp_samples:
          - { labels: '{namespace="shop", capability="pay"}', value: 1.95 }
      - eval_time: 10m
        expr: round(capability:reach_succeeded:ratio_rate5m, 0.01)
        exp_samples:
          - { labels: '{namespace="shop", capability="pay"}', value: 0.5 }
      - eval_time: 10m
        expr: round(namespace:reach_context_hits:ratio_rate5m, 0.01)
        exp_samples:
          - { labels: '{namespace="shop"}', value: 0.25 }

  - name: failures fire over 5%, and not on few tasks, for want of an agent, or when switched off
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x60
      - series: reach_alert_min_tasks
        values: 20x60
      - series: reach_tasks_ended_total{namespace="shop", capability="pay", outcome="succeeded"}
        values: 0+90x30
      - series: reach_tasks_ended_total{namespace="shop", capability="pay", outcome="failed"}
        values: 0x4 0+10x10 100x15
      - series: reach_tasks_routed_total{namespace="shop", capability="pay", result="unfound"}
        values: 0x30
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="failures"}
        values: 0.05x60
      - series: reach_tasks_ended_total{namespace="shop", capability="sound", outcome="succeeded"}
        values: 0+96x30
      - series: reach_tasks_ended_total{namespace="shop", capability="sound", outcome="failed"}
        values: 0+4x30
      - series: reach_tasks_routed_total{namespace="shop", capability="sound", result="unfound"}
        values: 0x30
      - series: reach_alert_threshold{namespace="shop", capability="sound", kind="failures"}
        values: 0.05x60
      - series: reach_tasks_ended_total{namespace="shop", capability="rare", outcome="succeeded"}
        values: 0x30
      - series: reach_tasks_ended_total{namespace="shop", capability="rare", outcome="failed"}
        values: 0+3x30
      - series: reach_tasks_routed_total{namespace="shop", capability="rare", result="unfound"}
        values: 0x30
      - series: reach_alert_threshold{namespace="shop", capability="rare", kind="failures"}
        values: 0.05x60
      - series: reach_tasks_ended_total{namespace="shop", capability="absent", outcome="succeeded"}
        values: 0x30
      - series: reach_tasks_ended_total{namespace="shop", capability="absent", outcome="failed"}
        values: 0+50x30
      - series: reach_tasks_routed_total{namespace="shop", capability="absent", result="unfound"}
        values: 0+50x30
      - series: reach_alert_threshold{namespace="shop", capability="absent", kind="failures"}
        values: 0.05x60
      - series: reach_tasks_ended_total{namespace="shop", capability="exempt", outcome="succeeded"}
        values: 0x30
      - series: reach_tasks_ended_total{namespace="shop", capability="exempt", outcome="failed"}
        values: 0+50x30
      - series: reach_tasks_routed_total{namespace="shop", capability="exempt", result="unfound"}
        values: 0x30
    alert_rule_test:
      - { eval_time: 5m, alertname: ReachFailures, exp_alerts: [] }
      - eval_time: 14m
        alertname: ReachFailures
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: failures, severity: critical }
            exp_annotations:
              summary: 10% of the tasks of pay in shop fail
              description: '"reach tasks --state failed" shows their errors.'
      - { eval_time: 22m, alertname: ReachFailures, exp_alerts: [] }

  - name: latency fires over its own threshold, and not on few attempts or beside failures
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x60
      - series: reach_alert_min_tasks
        values: 20x60
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="pay", le="300"}
        values: 0x9 0+10x20
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="pay", le="900"}
        values: 0+10x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="pay", le="+Inf"}
        values: 0+10x30
      - series: reach_attempt_duration_seconds_count{namespace="shop", capability="pay"}
        values: 0+10x30
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="latency"}
        values: 300x60
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="patient", le="300"}
        values: 0x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="patient", le="900"}
        values: 0+10x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="patient", le="+Inf"}
        values: 0+10x30
      - series: reach_attempt_duration_seconds_count{namespace="shop", capability="patient"}
        values: 0+10x30
      - series: reach_alert_threshold{namespace="shop", capability="patient", kind="latency"}
        values: 900x60
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="rare", le="300"}
        values: 0x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="rare", le="900"}
        values: 0+2x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="rare", le="+Inf"}
        values: 0+2x30
      - series: reach_attempt_duration_seconds_count{namespace="shop", capability="rare"}
        values: 0+2x30
      - series: reach_alert_threshold{namespace="shop", capability="rare", kind="latency"}
        values: 300x60
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="broken", le="300"}
        values: 0x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="broken", le="900"}
        values: 0+10x30
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="broken", le="+Inf"}
        values: 0+10x30
      - series: reach_attempt_duration_seconds_count{namespace="shop", capability="broken"}
        values: 0+10x30
      - series: reach_alert_threshold{namespace="shop", capability="broken", kind="latency"}
        values: 300x60
      - series: reach_tasks_ended_total{namespace="shop", capability="broken", outcome="succeeded"}
        values: 0x30
      - series: reach_tasks_ended_total{namespace="shop", capability="broken", outcome="failed"}
        values: 0+10x30
      - series: reach_tasks_routed_total{namespace="shop", capability="broken", result="unfound"}
        values: 0x30
      - series: reach_alert_threshold{namespace="shop", capability="broken", kind="failures"}
        values: 0.05x60
    alert_rule_test:
      - { eval_time: 1m, alertname: ReachLatency, exp_alerts: [] }
      - eval_time: 9m
        alertname: ReachLatency
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: latency, severity: warning }
            exp_annotations:
              summary: The p95 of pay in shop is 14m 30s
              description: '"reach trace" shows where a slow task spent its time.'
      - { eval_time: 18m, alertname: ReachLatency, exp_alerts: [] }

  - name: a backlog fires over 1,000, and not at it, in a pause or with no instance
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x60
      - series: reach_queue_depth{namespace="shop", capability="pay"}
        values: 0 1001x5 10x10
      - series: reach_capability_instances{namespace="shop", capability="pay"}
        values: 1x60
      - series: reach_queue_paused{namespace="shop", capability="pay"}
        values: 0x60
      - series: reach_queue_depth{namespace="shop", capability="full"}
        values: 1000x20
      - series: reach_capability_instances{namespace="shop", capability="full"}
        values: 1x60
      - series: reach_queue_paused{namespace="shop", capability="full"}
        values: 0x60
      - series: reach_queue_depth{namespace="shop", capability="paused"}
        values: 5000x20
      - series: reach_capability_instances{namespace="shop", capability="paused"}
        values: 1x60
      - series: reach_queue_paused{namespace="shop", capability="paused"}
        values: 1x60
      - series: reach_queue_depth{namespace="shop", capability="absent"}
        values: 5000x20
      - series: reach_capability_instances{namespace="shop", capability="absent"}
        values: 0x60
      - series: reach_queue_paused{namespace="shop", capability="absent"}
        values: 0x60
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="backlog"}
        values: 1000x60
      - series: reach_alert_threshold{namespace="shop", capability="full", kind="backlog"}
        values: 1000x60
      - series: reach_alert_threshold{namespace="shop", capability="paused", kind="backlog"}
        values: 1000x60
      - series: reach_alert_threshold{namespace="shop", capability="absent", kind="backlog"}
        values: 1000x60
      - series: reach_alert_threshold{namespace="shop", capability="absent", kind="no_agent"}
        values: 300x60
    alert_rule_test:
      - { eval_time: 1m, alertname: ReachBacklog, exp_alerts: [] }
      - eval_time: 3m
        alertname: ReachBacklog
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: backlog, severity: warning }
            exp_annotations:
              summary: pay in shop has 1001 tasks queued
              description: Start more instances, or raise their concurrency or the capability's limits.
      - { eval_time: 9m, alertname: ReachBacklog, exp_alerts: [] }

  - name: an alert that is open outlasts one that would have held it back, and one that is switched off holds back none
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x20
      - series: reach_alert_min_tasks
        values: 20x20
      - series: reach_queue_depth{namespace="shop", capability="left"}
        values: 2000x20
      - series: reach_capability_instances{namespace="shop", capability="left"}
        values: 1x3 0x16
      - series: reach_alert_threshold{namespace="shop", capability="left", kind="backlog"}
        values: 1000x20
      - series: reach_alert_threshold{namespace="shop", capability="left", kind="no_agent"}
        values: 300x20
      - series: reach_queue_depth{namespace="shop", capability="nightly"}
        values: 2000x20
      - series: reach_capability_instances{namespace="shop", capability="nightly"}
        values: 0x20
      - series: reach_alert_threshold{namespace="shop", capability="nightly", kind="backlog"}
        values: 1000x20
      - series: reach_queue_age_seconds{namespace="shop", capability="stuck"}
        values: 960+60x20
      - series: reach_queue_depth{namespace="shop", capability="stuck"}
        values: 5x3 2000x16
      - series: reach_alert_threshold{namespace="shop", capability="stuck", kind="backlog"}
        values: 1000x20
      - series: reach_alert_threshold{namespace="shop", capability="stuck", kind="untaken"}
        values: 900x20
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="slow", le="300"}
        values: 0x20
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="slow", le="900"}
        values: 0+10x20
      - series: reach_attempt_duration_seconds_bucket{namespace="shop", capability="slow", le="+Inf"}
        values: 0+10x20
      - series: reach_attempt_duration_seconds_count{namespace="shop", capability="slow"}
        values: 0+10x20
      - series: reach_alert_threshold{namespace="shop", capability="slow", kind="latency"}
        values: 300x20
      - series: reach_tasks_ended_total{namespace="shop", capability="slow", outcome="succeeded"}
        values: 0x20
      - series: reach_tasks_ended_total{namespace="shop", capability="slow", outcome="failed"}
        values: 0x5 10+10x14
      - series: reach_tasks_routed_total{namespace="shop", capability="slow", result="unfound"}
        values: 0x20
      - series: reach_alert_threshold{namespace="shop", capability="slow", kind="failures"}
        values: 0.05x20
    promql_expr_test:
      - eval_time: 15m
        expr: count by (capability, kind) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{capability="left", kind="backlog"}', value: 1 }
          - { labels: '{capability="left", kind="no_agent"}', value: 1 }
          - { labels: '{capability="nightly", kind="backlog"}', value: 1 }
          - { labels: '{capability="stuck", kind="untaken"}', value: 1 }
          - { labels: '{capability="stuck", kind="backlog"}', value: 1 }
          - { labels: '{capability="slow", kind="latency"}', value: 1 }
          - { labels: '{capability="slow", kind="failures"}', value: 1 }

  - name: an alert lasts while the gauges move from a killed router to another
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held{instance="a"}
        values: 1x4 stale
      - series: reach_metrics_lease_held{instance="b"}
        values: 0x6 1x10
      - series: reach_queue_depth{namespace="shop", capability="pay", instance="a"}
        values: 2000x4 stale
      - series: reach_queue_depth{namespace="shop", capability="pay", instance="b"}
        values: _x7 2000x10
      - series: reach_capability_instances{namespace="shop", capability="pay", instance="a"}
        values: 1x4 stale
      - series: reach_capability_instances{namespace="shop", capability="pay", instance="b"}
        values: _x7 1x10
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="backlog", instance="a"}
        values: 1000x4 stale
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="backlog", instance="b"}
        values: _x7 1000x10
    alert_rule_test:
      - eval_time: 4m
        alertname: ReachBacklog
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: backlog, severity: warning }
            exp_annotations:
              summary: pay in shop has 2000 tasks queued
              description: Start more instances, or raise their concurrency or the capability's limits.
      - eval_time: 6m30s
        alertname: ReachBacklog
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: backlog, severity: warning }
            exp_annotations:
              summary: pay in shop has 2000 tasks queued
              description: Start more instances, or raise their concurrency or the capability's limits.
      - eval_time: 7m
        alertname: ReachBacklog
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: backlog, severity: warning }
            exp_annotations:
              summary: pay in shop has 2000 tasks queued
              description: Start more instances, or raise their concurrency or the capability's limits.

  - name: no agent fires after 5 minutes of queued work or of calls that give up, and not on one call or in a pause
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x60
      - series: reach_queue_depth{namespace="shop", capability="pay"}
        values: 0 3x8 0x10
      - series: reach_capability_instances{namespace="shop", capability="pay"}
        values: 0x9 1x10
      - series: reach_queue_paused{namespace="shop", capability="pay"}
        values: 0x60
      - series: reach_queue_depth{namespace="shop", capability="paused"}
        values: 3x20
      - series: reach_capability_instances{namespace="shop", capability="paused"}
        values: 0x20
      - series: reach_queue_paused{namespace="shop", capability="paused"}
        values: 1x60
      - series: reach_queue_depth{namespace="shop", capability="unused"}
        values: 0x20
      - series: reach_capability_instances{namespace="shop", capability="unused"}
        values: 0x20
      - series: reach_queue_paused{namespace="shop", capability="unused"}
        values: 0x60
      - series: reach_tasks_routed_total{namespace="shop", capability="called", result="unfound"}
        values: 0+2x9 18x10
      - series: reach_tasks_routed_total{namespace="shop", capability="once", result="unfound"}
        values: 0 1x20
      - series: reach_tasks_routed_total{namespace="shop", capability="served", result="unfound"}
        values: 0+2x20
      - series: reach_tasks_routed_total{namespace="shop", capability="served", result="found"}
        values: 0+2x20
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="no_agent"}
        values: 300x60
      - series: reach_alert_threshold{namespace="shop", capability="paused", kind="no_agent"}
        values: 300x60
      - series: reach_alert_threshold{namespace="shop", capability="unused", kind="no_agent"}
        values: 300x60
      - series: reach_alert_threshold{namespace="shop", capability="called", kind="no_agent"}
        values: 300x60
      - series: reach_alert_threshold{namespace="shop", capability="once", kind="no_agent"}
        values: 300x60
      - series: reach_alert_threshold{namespace="shop", capability="served", kind="no_agent"}
        values: 300x60
    alert_rule_test:
      - { eval_time: 5m30s, alertname: ReachNoAgent, exp_alerts: [] }
      - eval_time: 7m
        alertname: ReachNoAgent
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: no_agent, severity: critical }
            exp_annotations:
              summary: pay in shop has found no agent for 6m 0s
              description: Start an agent that offers it. "reach agents" shows who was last seen.
          - exp_labels: { namespace: shop, capability: called, kind: no_agent, severity: critical }
            exp_annotations:
              summary: called in shop has found no agent for 6m 0s
              description: Start an agent that offers it. "reach agents" shows who was last seen.
      - { eval_time: 13m, alertname: ReachNoAgent, exp_alerts: [] }

  - name: untaken work fires after 15 minutes, counted from the end of a limit, and not in a pause or with no agent
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x60
      - series: reach_queue_age_seconds{namespace="shop", capability="pay"}
        values: 0+60x18 0x20
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="untaken"}
        values: 900x60
      - series: reach_queue_age_seconds{namespace="shop", capability="limited"}
        values: 0+60x40
      - series: reach_alert_threshold{namespace="shop", capability="limited", kind="untaken"}
        values: 900x60
      - series: reach_queue_limited{namespace="shop", capability="limited"}
        values: 0x7 1x6 0x30
      - series: reach_queue_age_seconds{namespace="shop", capability="paused"}
        values: 0+60x40
      - series: reach_alert_threshold{namespace="shop", capability="paused", kind="untaken"}
        values: 900x60
      - series: reach_queue_paused{namespace="shop", capability="paused"}
        values: 1x40
      - series: reach_queue_age_seconds{namespace="shop", capability="absent"}
        values: 0+60x40
      - series: reach_alert_threshold{namespace="shop", capability="absent", kind="untaken"}
        values: 900x60
      - series: reach_queue_depth{namespace="shop", capability="absent"}
        values: 1x40
      - series: reach_capability_instances{namespace="shop", capability="absent"}
        values: 0x40
      - series: reach_queue_paused{namespace="shop", capability="absent"}
        values: 0x60
      - series: reach_alert_threshold{namespace="shop", capability="absent", kind="no_agent"}
        values: 300x60
    alert_rule_test:
      - { eval_time: 15m, alertname: ReachUntaken, exp_alerts: [] }
      - eval_time: 17m
        alertname: ReachUntaken
        exp_alerts:
          - exp_labels: { namespace: shop, capability: pay, kind: untaken, severity: warning }
            exp_annotations:
              summary: Nobody has taken a task of pay in shop for 17m 0s
              description: '"reach tasks --state queued" finds it, and "reach why" gives the cause.'
      - { eval_time: 22m, alertname: ReachUntaken, exp_alerts: [] }
      - eval_time: 31m
        alertname: ReachUntaken
        exp_alerts:
          - exp_labels: { namespace: shop, capability: limited, kind: untaken, severity: warning }
            exp_annotations:
              summary: Nobody has taken a task of limited in shop for 31m 0s
              description: '"reach tasks --state queued" finds it, and "reach why" gives the cause.'

  - name: after a pause, untaken work waits for its own threshold
    interval: 1m
    input_series:
      - series: reach_metrics_lease_held
        values: 1x40
      - series: reach_queue_age_seconds{namespace="shop", capability="pay"}
        values: 0+60x40
      - series: reach_queue_paused{namespace="shop", capability="pay"}
        values: 1x4 0x35
      - series: reach_alert_threshold{namespace="shop", capability="pay", kind="untaken"}
        values: 120x40
      - series: reach_queue_age_seconds{namespace="shop", capability="patient"}
        values: 3600+60x40
      - series: reach_queue_paused{namespace="shop", capability="patient"}
        values: 1x4 0x35
      - series: reach_alert_threshold{namespace="shop", capability="patient", kind="untaken"}
        values: 1800x40
    alert_rule_test:
      - { eval_time: 6m, alertname: ReachUntaken, exp_alerts: [] }
    promql_expr_test:
      - { eval_time: 7m, expr: 'count(ALERTS{alertname="ReachUntaken"})', exp_samples: [{ value: 1 }] }
      - { eval_time: 34m, expr: 'count(ALERTS{alertname="ReachUntaken"})', exp_samples: [{ value: 1 }] }
      - { eval_time: 35m, expr: 'count(ALERTS{alertname="ReachUntaken"})', exp_samples: [{ value: 2 }] }

  - name: calls to capabilities that nobody has registered find no agent
    interval: 1m
    input_series:
      - series: reach_tasks_routed_total{namespace="shop", capability="reach.other", result="unfound"}
        values: 0+12x10
      - series: reach_alert_threshold{namespace="shop", capability="reach.other", kind="no_agent"}
        values: 300x10
    alert_rule_test:
      - eval_time: 7m
        alertname: ReachNoAgent
        exp_alerts:
          - exp_labels: { namespace: shop, capability: reach.other, kind: no_agent, severity: critical }
            exp_annotations:
              summary: reach.other in shop has found no agent for 6m 0s
              description: Calls ask for capabilities that nobody has registered. "reach audit --kind refusal" has the names.

  - name: a service that is down or not ready, and gauges that nobody gives
    interval: 1m
    input_series:
      - series: up{job="agent-reach", instance="a"}
        values: 1 0x3 1x10
      - series: up{job="other", instance="z"}
        values: 0x20
      - series: reach_ready{service="registry", instance="b"}
        values: 1 0x3 1x10
      - series: reach_metrics_lease_held
        values: 1 0x7 1x10
    alert_rule_test:
      - { eval_time: 1m, alertname: ReachServiceDown, exp_alerts: [] }
      - eval_time: 3m
        alertname: ReachServiceDown
        exp_alerts:
          - exp_labels: { job: agent-reach, instance: a, severity: critical }
            exp_annotations:
              summary: a cannot be scraped
              description: Its process has ended, or it refuses the token. Prometheus's page of targets says which.
      - { eval_time: 6m, alertname: ReachServiceDown, exp_alerts: [] }
      - { eval_time: 2m, alertname: ReachServiceNotReady, exp_alerts: [] }
      - eval_time: 4m
        alertname: ReachServiceNotReady
        exp_alerts:
          - exp_labels: { service: registry, instance: b, severity: critical }
            exp_annotations:
              summary: registry at b is not ready
              description: Its /readyz gives the cause.
      - { eval_time: 6m, alertname: ReachServiceNotReady, exp_alerts: [] }
      - { eval_time: 5m, alertname: ReachGaugesMissing, exp_alerts: [] }
      - eval_time: 7m
        alertname: ReachGaugesMissing
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No router gives the shared gauges, so no alert on work can fire
              description: Check that a router runs, that it can use Redis, and that this Prometheus scrapes every router.
      - { eval_time: 10m, alertname: ReachGaugesMissing, exp_alerts: [] }
