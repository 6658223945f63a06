{{- if .Values.prometheus.podMonitor.enabled }}
{{- $metadata := include "reach.metadata" (list $ (dict "name" "services")) | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml (merge $metadata (dict "labels" .Values.prometheus.podMonitor.labels)) | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: agent-reach
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
      {{- /* The labels `namespace` and `service` are the mesh's own. */}}
      honorLabels: true
      authorization:
        credentials: { name: {{ quote .Values.secretName }}, key: REACH_METRICS_TOKEN }
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ include "reach.job" . | quote }} }
      {{- with .Values.tlsSecretName }}
      scheme: https
      tlsConfig:
        serverName: {{ include "reach.host" (list $ "router") }}
        ca:
          secret: { name: {{ quote . }}, key: ca.crt }
      {{- end }}
{{- end }}
