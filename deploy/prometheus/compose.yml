# The configuration of the Prometheus in docker-compose.yml. A service's name gives the address of each replica.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: agent-reach
    authorization: { credentials_file: /run/secrets/metrics-token }
    dns_sd_configs:
      - { type: A, names: [router], port: 9478 }
      - { type: A, names: [registry], port: 9480 }
      - { type: A, names: [context-hub], port: 9481 }
      - { type: A, names: [orchestrator], port: 9482 }
      - { type: A, names: [bridge], port: 9483 }
      - { type: A, names: [gateway], port: 8479 }
