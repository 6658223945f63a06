{{- range $workload := include "reach.workloads" . | fromJsonArray }}
{{- if or .headless .serviceType }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "reach.metadata" (list $ $workload) | nindent 2 }}
spec:
  selector:
    {{- include "reach.selector" (list $ $workload) | nindent 4 }}
  {{- if .headless }}
  {{- /* Its name gives every pod's address, so a client that is turned away by one finds the next by itself. */}}
  clusterIP: None
  ports:
    - { name: grpc, port: {{ .port }}, targetPort: grpc }
  {{- else }}
  type: {{ .serviceType }}
  ports:
    - { name: http, port: {{ .port }}, targetPort: http }
  {{- end }}
{{- end }}
{{- end }}
