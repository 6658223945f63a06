# For the Grafana in docker-compose.yml.
apiVersion: 1
providers:
  - { name: agent-reach, type: file, options: { path: /etc/grafana/dashboards } }
