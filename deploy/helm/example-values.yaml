# helm install reach deploy/helm/agent-reach --values deploy/helm/example-values.yaml
image: { repository: registry.example.com/agent-reach }

settings:
  REACH_REDIS_WAIT_REPLICAS: 1
  REACH_GATEWAY_URL: https://mesh.example.com

prometheus:
  url: http://prometheus-operated.monitoring.svc:9090
  podMonitor: { enabled: true }

services:
  bridge:
    # REACH_SECRET_* and REACH_WEBHOOK_SECRET, which no other pod is given.
    envFrom: [{ secretRef: { name: agent-reach-bridge } }]

agents:
  summarizer:
    image: registry.example.com/summarizer:1.4.0
    tokenSecretName: summarizer-token
    capabilities: [text.summarize, text.title]
    # As the agent gives it to serve().
    concurrency: 8
    replicas: 1
    maxReplicas: 40
    # Its drainTimeoutMs.
    shutdownSeconds: 120
