{{- range $workload := include "reach.workloads" . | fromJsonArray }}
{{- $both := list $ $workload }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "reach.metadata" $both | nindent 2 }}
spec:
  {{- if le (int .maxReplicas) (int .replicas) }}
  replicas: {{ .replicas }}
  {{- end }}
  minReadySeconds: {{ .minReadySeconds }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels:
      {{- include "reach.selector" $both | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "reach.selector" $both | nindent 8 }}
      {{- with .podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- $selector := dict "matchLabels" (include "reach.selector" $both | fromYaml) }}
      {{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" $selector }}
      {{- /* Service links would add variables that begin REACH_, if the release is named so. */}}
      {{- $usual := dict "automountServiceAccountToken" false "enableServiceLinks" false "topologySpreadConstraints" (list $spread) }}
      {{- toYaml (mergeOverwrite $usual .podSpec) | nindent 6 }}
      {{- /* Frozen clients and servers delay an exit by 4 s at most. */}}
      terminationGracePeriodSeconds: {{ add .stopDelaySeconds .shutdownSeconds 5 }}
      securityContext: {{ toJson .podSecurityContext }}
      containers:
        - name: {{ .name }}
          {{- include (ternary "reach.agentContainer" "reach.serviceContainer" (not .service)) $both | nindent 10 }}
          env:
            {{- include "reach.env" $both | trim | nindent 12 }}
          {{- with .envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          resources: {{ toJson .resources }}
          securityContext: {{ toJson .securityContext }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $.Values.tlsSecretName }}
            - { name: tls, mountPath: /etc/reach/tls, readOnly: true }
            {{- end }}
            {{- if not .service }}
            - { name: token, mountPath: /etc/reach/token, readOnly: true }
            {{- end }}
            {{- range .volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- with $.Values.tlsSecretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
            {{- if not $workload.service }}
            items: [{ key: ca.crt, path: ca.crt }]
            {{- end }}
        {{- end }}
        {{- if not .service }}
        - name: token
          secret:
            secretName: {{ quote .tokenSecretName }}
            items: [{ key: token, path: token }]
        {{- end }}
        {{- range .volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
