{{- range $workload := include "reach.workloads" . | fromJsonArray }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "reach.metadata" (list $ $workload) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* Pods that wait for a server must not hold up the draining of a node. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "reach.selector" (list $ $workload) | nindent 6 }}
{{- end }}
