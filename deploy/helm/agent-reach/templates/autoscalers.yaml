{{- range $workload := include "reach.workloads" . | fromJsonArray }}
{{- $both := list $ $workload }}
{{- $target := dict "apiVersion" "apps/v1" "kind" "Deployment" "name" (include "reach.metadata" $both | fromYaml).name }}
{{- if le (int .maxReplicas) (int .replicas) }}
{{- else if and .slots $.Values.prometheus.url }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "reach.metadata" $both | nindent 2 }}
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicaCount: {{ .replicas }}
  maxReplicaCount: {{ .maxReplicas }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote $.Values.prometheus.url }}
        threshold: "{{ int .slots }}"
        ignoreNullValues: "false"
        query: |
          {{- include "reach.demand" $both | nindent 10 }}
    {{- if .service }}
    {{- /* It can run out of CPU before it runs out of slots. */}}
    - type: cpu
      metricType: AverageValue
      metadata: { value: {{ quote .cpuTarget }} }
    {{- end }}
{{- else }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "reach.metadata" $both | nindent 2 }}
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicas: {{ .replicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: AverageValue, averageValue: {{ quote .cpuTarget }} }
{{- end }}
{{- end }}
