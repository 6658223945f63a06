# Recording and alerting rules for one mesh, on Prometheus 2.42 or later. docs/metrics.md describes them.
groups:
  # The four measures. Where nothing happened there is no series.
  - name: agent-reach-measures
    rules:
      - record: capability:reach_found:ratio_rate5m
        expr: |
          sum by (namespace, capability) (rate(reach_tasks_routed_total{result="found"}[5m]))
          / (sum by (namespace, capability) (rate(reach_tasks_routed_total[5m])) > 0)
      - record: capability:reach_task_wait_seconds:p95_rate5m
        expr: |
          histogram_quantile(0.95, sum by (namespace, capability, le) (rate(reach_task_wait_seconds_bucket[5m]))) >= 0
      - record: capability:reach_succeeded:ratio_rate5m
        expr: |
          sum by (namespace, capability) (rate(reach_tasks_ended_total{outcome="succeeded"}[5m]))
          / (sum by (namespace, capability) (rate(reach_tasks_ended_total{outcome!="canceled"}[5m])) > 0)
      - record: namespace:reach_context_hits:ratio_rate5m
        expr: |
          sum by (namespace) (rate(reach_context_reads_total{result="hit"}[5m]))
          / (sum by (namespace) (rate(reach_context_reads_total[5m])) > 0)

  # The mesh's own five alerts, on its own thresholds. One that a Policy switches off has no threshold, and is silent.
  # Rules of one group run in order, so each sees what those above it have just given. One alert holds back only
  # the firing of another: an alert that is open is not resolved while its trouble lasts.
  - name: agent-reach-work
    rules:
      # Shared gauges are missing from when their router is killed until another has the lease. These bridge that.
      - record: capability:reach_alert_threshold:last
        expr: max by (namespace, capability, kind) (reach_alert_threshold or (last_over_time(reach_alert_threshold[2m]) unless on () reach_metrics_lease_held == 1))
      - record: mesh:reach_alert_min_tasks:last
        expr: max(last_over_time(reach_alert_min_tasks[2m]))
      - record: capability:reach_capability_instances:last
        expr: max by (namespace, capability) (reach_capability_instances or (last_over_time(reach_capability_instances[2m]) unless on () reach_metrics_lease_held == 1))
      - record: capability:reach_queue_depth:last
        expr: max by (namespace, capability) (reach_queue_depth or (last_over_time(reach_queue_depth[2m]) unless on () reach_metrics_lease_held == 1))
      - record: capability:reach_queue_age_seconds:last
        expr: max by (namespace, capability) (reach_queue_age_seconds or (last_over_time(reach_queue_age_seconds[2m]) unless on () reach_metrics_lease_held == 1))
      - record: capability:reach_queue_paused:last
        expr: max by (namespace, capability) (reach_queue_paused or (last_over_time(reach_queue_paused[2m]) unless on () reach_metrics_lease_held == 1))
      - record: capability:reach_queue_limited:last
        expr: max by (namespace, capability) (reach_queue_limited or (last_over_time(reach_queue_limited[2m]) unless on () reach_metrics_lease_held == 1))

      # What found no agent has its own alert, and is no failure of one.
      - record: capability:reach_tasks_failed:increase5m
        expr: |
          clamp_min(
            sum by (namespace, capability) (increase(reach_tasks_ended_total{outcome=~"failed|timed_out"}[5m]))
            - sum by (namespace, capability) (increase(reach_tasks_routed_total{result="unfound"}[5m])),
            0
          )
      - record: capability:reach_tasks_judged:increase5m
        expr: |
          capability:reach_tasks_failed:increase5m
          + sum by (namespace, capability) (increase(reach_tasks_ended_total{outcome="succeeded"}[5m]))

      - record: capability:reach_without_agent:present
        expr: |
          group by (namespace, capability) (
            (capability:reach_queue_depth:last > 0 and capability:reach_capability_instances:last == 0)
            or (
              sum by (namespace, capability) (increase(reach_tasks_routed_total{result="unfound"}[2m])) > 0
              unless sum by (namespace, capability) (increase(reach_tasks_routed_total{result="found"}[2m])) > 0
            )
          )
          unless capability:reach_queue_paused:last == 1
      # It keeps its own first value, since a rule's `for` cannot differ from one capability to the next.
      - record: capability:reach_without_agent:since
        expr: |
          (capability:reach_without_agent:since or capability:reach_without_agent:present * time())
          and capability:reach_without_agent:present

      - alert: ReachNoAgent
        expr: |
          time() - capability:reach_without_agent:since
          >= on (namespace, capability) capability:reach_alert_threshold:last{kind="no_agent"}
        keep_firing_for: 1m
        labels: { severity: critical, kind: no_agent }
        annotations:
          summary: "{{ $labels.capability }} in {{ $labels.namespace }} has found no agent for {{ $value | humanizeDuration }}"
          description: >-
            {{ if eq $labels.capability "reach.other" }}Calls ask for capabilities that nobody has registered.
            "reach audit --kind refusal" has the names.{{ else }}Start an agent that offers it.
            "reach agents" shows who was last seen.{{ end }}

      - alert: ReachBacklog
        expr: |
          capability:reach_queue_depth:last
          > on (namespace, capability) capability:reach_alert_threshold:last{kind="backlog"}
          unless capability:reach_queue_paused:last == 1
          unless on (namespace, capability) (
            (
              ALERTS{alertname="ReachNoAgent", alertstate="firing"}
              or capability:reach_alert_threshold:last{kind="no_agent"}
                and on (namespace, capability) capability:reach_capability_instances:last == 0
            )
            unless on (namespace, capability) ALERTS{alertname="ReachBacklog", alertstate="firing"}
          )
        for: 1m
        keep_firing_for: 1m
        labels: { severity: warning, kind: backlog }
        annotations:
          summary: "{{ $labels.capability }} in {{ $labels.namespace }} has {{ $value }} tasks queued"
          description: Start more instances, or raise their concurrency or the capability's limits.

      # When it was last held. It keeps its own value for as long as the threshold, since a range cannot follow that.
      - record: capability:reach_queue_held:at
        expr: |
          (capability:reach_queue_paused:last == 1 or capability:reach_queue_limited:last == 1) * time()
          or (
            capability:reach_queue_held:at
            and time() - capability:reach_queue_held:at
              <= on (namespace, capability) capability:reach_alert_threshold:last{kind="untaken"}
          )

      # The wait counts from the end of a hold, so a backlog that is just being let through raises no alert.
      - alert: ReachUntaken
        expr: |
          capability:reach_queue_age_seconds:last
          > on (namespace, capability) capability:reach_alert_threshold:last{kind="untaken"}
          unless on (namespace, capability) capability:reach_queue_held:at
          unless on (namespace, capability) (
            ALERTS{alertname=~"ReachNoAgent|ReachBacklog", alertstate="firing"}
            unless on (namespace, capability) ALERTS{alertname="ReachUntaken", alertstate="firing"}
          )
        keep_firing_for: 1m
        labels: { severity: warning, kind: untaken }
        annotations:
          summary: "Nobody has taken a task of {{ $labels.capability }} in {{ $labels.namespace }} for {{ $value | humanizeDuration }}"
          description: '"reach tasks --state queued" finds it, and "reach why" gives the cause.'

      - alert: ReachFailures
        expr: |
          capability:reach_tasks_failed:increase5m
          / (capability:reach_tasks_judged:increase5m >= scalar(mesh:reach_alert_min_tasks:last))
          > on (namespace, capability) capability:reach_alert_threshold:last{kind="failures"}
        for: 1m
        keep_firing_for: 1m
        labels: { severity: critical, kind: failures }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the tasks of {{ $labels.capability }} in {{ $labels.namespace }} fail"
          description: '"reach tasks --state failed" shows their errors.'

      - alert: ReachLatency
        expr: |
          histogram_quantile(0.95, sum by (namespace, capability, le) (rate(reach_attempt_duration_seconds_bucket[5m])))
          > on (namespace, capability) capability:reach_alert_threshold:last{kind="latency"}
          and sum by (namespace, capability) (increase(reach_attempt_duration_seconds_count[5m]))
            >= scalar(mesh:reach_alert_min_tasks:last)
          unless on (namespace, capability) (
            ALERTS{alertname="ReachFailures", alertstate="firing"}
            unless on (namespace, capability) ALERTS{alertname="ReachLatency", alertstate="firing"}
          )
        for: 1m
        keep_firing_for: 1m
        labels: { severity: warning, kind: latency }
        annotations:
          summary: "The p95 of {{ $labels.capability }} in {{ $labels.namespace }} is {{ $value | humanizeDuration }}"
          description: '"reach trace" shows where a slow task spent its time.'

  - name: agent-reach-services
    rules:
      - alert: ReachServiceDown
        expr: up{job=~"agent-reach.*"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: Its process has ended, or it refuses the token. Prometheus's page of targets says which.

      - alert: ReachServiceNotReady
        expr: reach_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} at {{ $labels.instance }} is not ready"
          description: Its /readyz gives the cause.

      # This also tells of routers that have left service discovery, for which there is no `up`.
      - alert: ReachGaugesMissing
        expr: absent(reach_metrics_lease_held == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No router gives the shared gauges, so no alert on work can fire
          description: Check that a router runs, that it can use Redis, and that this Prometheus scrapes every router.
