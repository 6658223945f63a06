{{/*
The slots that a workload's tasks could fill, as PromQL. Takes (list $ WORKLOAD).

Busy slots count, or a fleet that has just emptied its queue would shrink. Queued tasks count only while the slots are
nearly full: otherwise a limit, a pause or a selector holds them, and more replicas would not help. It is 0 where nothing
is queued, and has no value while no router gives the gauges, so that the replicas then stay as they are.
*/}}
{{- define "reach.demand" -}}
{{- $ := first . -}}
{{- $workload := last . -}}
{{- $job := printf "job=%q" (include "reach.job" $) -}}
{{- $own := "" -}}
{{- if $workload.service -}}
  {{- $own = printf "reach_capability_service{%s, service=%q}" $job $workload.name -}}
{{- else -}}
  {{- $patterns := list -}}
  {{- range $workload.capabilities }}{{ $patterns = append $patterns (regexQuoteMeta .) }}{{ end -}}
  {{- $own = printf "reach_queue_depth{%s, namespace=%q, capability=~%q}" $job $workload.namespace (join "|" $patterns) -}}
{{- end -}}
max(
  max by (namespace) (reach_capability_busy_slots{ {{- $job -}} } and on (namespace, capability) {{ $own }})
  + sum by (namespace) (
    reach_queue_depth{ {{- $job -}} }
    * (reach_capability_busy_slots >= bool 0.8 * reach_capability_slots)
    * (1 - reach_queue_paused)
    and on (namespace, capability) {{ $own }}
  )
) or 0 * max(reach_metrics_lease_held{ {{- $job -}} } == 1)
{{- end }}
