# For services on this machine's default ports: prometheus --config.file deploy/prometheus/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: agent-reach
    # With REACH_METRICS_TOKEN set, or authentication on:
    # authorization: { credentials_file: /etc/prometheus/reach-metrics-token }
    static_configs:
      # "reach dev", "reach service all" or a gateway.
      - targets: [127.0.0.1:8479]
      # Separate services: every router, the registry, the hub, the orchestrator and the bridge.
      # - targets: [127.0.0.1:9478, 127.0.0.1:9480, 127.0.0.1:9481, 127.0.0.1:9482, 127.0.0.1:9483]
