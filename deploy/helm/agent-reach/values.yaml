# docs/kubernetes.md explains these, and ../example-values.yaml sets the usual ones.

image:
  # Built from the project's Dockerfile. No image is published.
  repository: ""
  # By default the chart's appVersion.
  tag: ""

# A Secret of yours, with REACH_ADMIN_TOKEN, REACH_METRICS_TOKEN, ORCHESTRATOR_KEY, BRIDGE_KEY, GATEWAY_KEY,
# REACH_REDIS_URL, REACH_NATS_URL and REACH_POSTGRES_URL. Each pod is given only the keys that it needs.
secretName: agent-reach

# A Secret with tls.crt, tls.key and ca.crt. It turns TLS on for every port.
tlsSecretName: ""

# Variables for every service, such as REACH_REDIS_WAIT_REPLICAS: 1. They are no place for a secret.
settings: {}

prometheus:
  # Where KEDA asks for the depth of the queues. With none, nothing scales on it.
  url: ""
  podMonitor:
    # Needs the Prometheus Operator.
    enabled: false
    # Those by which your Prometheus selects monitors.
    labels: {}

# What every service and agent has, unless it says otherwise.
defaults:
  replicas: 2
  # Above `replicas`, it turns autoscaling on.
  maxReplicas: 0
  # The CPU use of each pod that autoscaling aims at. A service is one thread, so it is full at about 1000m.
  cpuTarget: 600m
  # How long a stopping pod works on while DNS and balancers forget it.
  stopDelaySeconds: 10
  # How long it then has for the work in hand.
  shutdownSeconds: 5
  # How long a new pod is ready before an old one goes. With the stop delay, it outlasts the 30 s of a DNS cache.
  minReadySeconds: 20
  settings: {}
  envFrom: []
  volumes: []
  volumeMounts: []
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: { type: RuntimeDefault }
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
  podAnnotations: {}
  # More fields of the pod's spec, such as nodeSelector, tolerations, imagePullSecrets or serviceAccountName.
  podSpec: {}

services:
  registry: {}
  context-hub: {}
  router:
    maxReplicas: 8
    resources:
      requests: { cpu: 500m, memory: 384Mi }
  gateway:
    maxReplicas: 6
    # A plain call has half of this to end in.
    shutdownSeconds: 60
    serviceType: ClusterIP
  orchestrator:
    maxReplicas: 6
    stopDelaySeconds: 0
  bridge:
    maxReplicas: 6
    stopDelaySeconds: 0
    # Half of it outlasts a request's default timeout, since one that is cut short may have had its effect.
    shutdownSeconds: 70

# Your own agents, by name. Each needs `image` and `tokenSecretName`, and to scale, `capabilities` and `concurrency`.
agents: {}
