{{/* What the names of this release's objects begin with. */}}
{{- define "reach.prefix" -}}
{{- .Release.Name | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{/* The host name of a Service. Takes (list $ NAME). */}}
{{- define "reach.host" -}}
{{- $ := first . -}}
{{ include "reach.prefix" $ }}-{{ last . }}.{{ $.Release.Namespace }}.svc
{{- end }}

{{/* The `job` label of this release's metrics. The shipped rules look for one that begins agent-reach. */}}
{{- define "reach.job" -}}
agent-reach/{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}

{{/* Takes (list $ WORKLOAD). */}}
{{- define "reach.selector" -}}
app.kubernetes.io/name: agent-reach
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ (last .).name | quote }}
{{- end }}

{{/* Takes (list $ WORKLOAD). */}}
{{- define "reach.metadata" -}}
{{- $ := first . -}}
name: {{ include "reach.prefix" $ }}-{{ (last .).name }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "reach.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version }}
{{- end }}

{{/*
What the product fixes for each service.
  secrets:   each variable's key in the Secret
  calls:     the variables that name other services
  readiness: /readyz fails on every replica at once when one server is away, though most work goes on. Those services
             are probed on /healthz once they have started, so that their Service keeps its addresses.
  slots:     of one replica in each namespace, for those that take tasks from queues
*/}}
{{- define "reach.services" -}}
registry:
  port: 8480
  httpPort: 9480
  headless: true
  readiness: /healthz
  secrets: { REACH_ADMIN_TOKEN: REACH_ADMIN_TOKEN, REACH_REDIS_URL: REACH_REDIS_URL, REACH_POSTGRES_URL: REACH_POSTGRES_URL }
context-hub:
  port: 8481
  httpPort: 9481
  headless: true
  readiness: /healthz
  secrets: { REACH_ADMIN_TOKEN: REACH_ADMIN_TOKEN, REACH_POSTGRES_URL: REACH_POSTGRES_URL }
router:
  port: 8478
  httpPort: 9478
  headless: true
  readiness: /healthz
  secrets: { REACH_ADMIN_TOKEN: REACH_ADMIN_TOKEN, REACH_REDIS_URL: REACH_REDIS_URL, REACH_NATS_URL: REACH_NATS_URL }
  calls: { REACH_REGISTRY_URL: registry, REACH_CONTEXT_HUB_URL: context-hub }
gateway:
  port: 8479
  readiness: /healthz
  secrets: { REACH_SERVICE_KEY: GATEWAY_KEY }
  calls: { REACH_URL: router }
orchestrator:
  port: 8482
  httpPort: 9482
  readiness: /readyz
  secrets: { REACH_SERVICE_KEY: ORCHESTRATOR_KEY }
  calls: { REACH_URL: router }
  slots: 64
bridge:
  port: 8483
  httpPort: 9483
  readiness: /readyz
  secrets: { REACH_SERVICE_KEY: BRIDGE_KEY }
  calls: { REACH_URL: router }
  slots: 4096
{{- end }}

{{/* Every service and agent, with the defaults filled in, as a JSON list. */}}
{{- define "reach.workloads" -}}
{{- $all := list -}}
{{- range $name, $fixed := include "reach.services" . | fromYaml -}}
  {{- $own := get $.Values.services $name | default dict -}}
  {{- $all = append $all (mergeOverwrite (deepCopy $.Values.defaults) $own $fixed (dict "name" $name "service" true)) -}}
{{- end -}}
{{- range $name, $own := .Values.agents -}}
  {{- /* The SDKs give handlers 30 s by default. */ -}}
  {{- $usual := dict "shutdownSeconds" 30 "namespace" "default" -}}
  {{- $fixed := dict "name" (print "agent-" $name) "stopDelaySeconds" 0 "calls" (dict "REACH_URL" "router") -}}
  {{- $agent := mergeOverwrite (deepCopy $.Values.defaults) $usual $own $fixed (dict "slots" $own.concurrency) -}}
  {{- if and (gt (int $agent.maxReplicas) (int $agent.replicas)) (not (and $.Values.prometheus.url $agent.capabilities $agent.slots)) -}}
    {{- fail (printf "agents.%s has a maxReplicas; to scale it, give its capabilities and concurrency, and prometheus.url" $name) -}}
  {{- end -}}
  {{- $all = append $all $agent -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}
