{{/* Each of these takes (list $ WORKLOAD). */}}

{{- define "reach.env" -}}
{{- $ := first . -}}
{{- $workload := last . -}}
{{- $services := include "reach.services" $ | fromYaml -}}
{{- $env := dict -}}
{{- range $variable, $peer := $workload.calls -}}
  {{- $_ := set $env $variable (printf "%s:%d" (include "reach.host" (list $ $peer)) (int (get $services $peer).port)) -}}
{{- end -}}
{{- if $.Values.tlsSecretName -}}
  {{- $_ := set $env "REACH_TLS_CA" "/etc/reach/tls/ca.crt" -}}
  {{- if $workload.service -}}
    {{- $env = merge $env (dict "REACH_TLS_CERT" "/etc/reach/tls/tls.crt" "REACH_TLS_KEY" "/etc/reach/tls/tls.key") -}}
  {{- end -}}
{{- end -}}
{{- if eq $workload.name "bridge" -}}
  {{- $scheme := ternary "http" "https" (empty $.Values.tlsSecretName) -}}
  {{- $_ := set $env "REACH_GATEWAY_URL" (printf "%s://%s:%d" $scheme (include "reach.host" (list $ "gateway")) (int $services.gateway.port)) -}}
{{- end -}}
{{- $secrets := dict -}}
{{- if $workload.service -}}
  {{- $secrets = merge (dict "REACH_METRICS_TOKEN" "REACH_METRICS_TOKEN") $workload.secrets -}}
  {{- $env = mergeOverwrite $env $.Values.settings $workload.settings -}}
  {{- range $variable, $value := dict "REACH_STOP_DELAY_MS" "stopDelaySeconds" "REACH_SHUTDOWN_MS" "shutdownSeconds" -}}
    {{- if hasKey $env $variable -}}
      {{- fail (printf "%s is among the settings; set %s, which the pod's grace period follows" $variable $value) -}}
    {{- end -}}
    {{- $_ := set $env $variable (mul (get $workload $value) 1000) -}}
  {{- end -}}
{{- else -}}
  {{- $env = mergeOverwrite $env (dict "REACH_TOKEN_FILE" "/etc/reach/token/token") $workload.settings -}}
{{- end -}}
{{- range $variable, $key := $secrets }}
{{- if hasKey $env $variable }}{{ fail (printf "%s is among the settings; put it in the Secret %s" $variable $.Values.secretName) }}{{ end }}
- name: {{ $variable }}
  valueFrom:
    secretKeyRef: { name: {{ $.Values.secretName | quote }}, key: {{ $key }} }
{{- end }}
{{- range $variable, $value := $env }}
- name: {{ $variable | quote }}
  {{- /* As text, Helm would write a large number with an exponent. */}}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- end }}

{{- define "reach.serviceContainer" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $repository := required "image.repository is not set; build the Dockerfile, push the image, and name it there" $.Values.image.repository -}}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $.Values.tlsSecretName) -}}
image: {{ printf "%s:%s" $repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
{{- if $service.httpPort }}
args: [service, {{ $service.name }}, --host, 0.0.0.0, --port, "{{ $service.port }}", --http-port, "{{ $service.httpPort }}"]
ports:
  - { name: grpc, containerPort: {{ $service.port }} }
  - { name: http, containerPort: {{ $service.httpPort }} }
{{- else }}
args: [service, {{ $service.name }}, --host, 0.0.0.0, --port, "{{ $service.port }}"]
ports:
  - { name: http, containerPort: {{ $service.port }} }
{{- end }}
startupProbe:
  httpGet: { path: /readyz, port: http, scheme: {{ $scheme }} }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
readinessProbe:
  httpGet: { path: {{ $service.readiness }}, port: http, scheme: {{ $scheme }} }
  periodSeconds: 5
  timeoutSeconds: 5
livenessProbe:
  httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* An agent dials out and has no port to probe. The mesh stops giving work to one that goes silent. */}}
{{- define "reach.agentContainer" -}}
{{- toYaml (pick (last .) "image" "command" "args") -}}
{{- end }}
