# Authentication is on. Nothing has TLS, so what is published is only on the host's loopback.
name: agent-reach

x-checked: &checked
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 30s

x-reach: &reach
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s

# The services that check tokens and keep the data.
x-core: &core
  <<: *reach
  networks: [stores]
  environment: &core-settings
    REACH_ADMIN_TOKEN: ${REACH_ADMIN_TOKEN:?set it to a secret of your own, such as openssl rand -hex 32 prints}
    REACH_REDIS_URL: redis://redis:6379
    REACH_NATS_URL: nats://nats:4222
    REACH_POSTGRES_URL: postgres://reach:${POSTGRES_PASSWORD:-reach}@postgres:5432/reach
    REACH_REGISTRY_URL: registry:8480
    REACH_CONTEXT_HUB_URL: context-hub:8481
    REACH_WEBHOOK_HOSTS:
    REACH_METRICS_TOKEN:
    REACH_ALERT_WEBHOOK:

x-healthy: &healthy
  condition: service_healthy

services:
  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    # Redis holds every unfinished task: it syncs each write before answering, and never evicts.
    command: redis-server --port 6379 --dir /data --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: [redis:/data]
    networks: [stores]
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  nats:
    image: nats:2.11-alpine
    restart: unless-stopped
    command: nats-server --port 4222 --http_port 8222 --jetstream --store_dir /data
    volumes: [nats:/data]
    networks: [stores]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-reach}
      POSTGRES_DB: reach
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [stores]
    healthcheck:
      <<: *checked
      # Over TCP, because the server that first sets up the database answers on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, reach]

  registry:
    <<: *core
    command: service registry --host 0.0.0.0 --port 8480
    networks: [stores, models]
    environment:
      <<: *core-settings
      REACH_EMBEDDING_URL:
      REACH_EMBEDDING_MODEL:
      REACH_EMBEDDING_API_KEY:
    depends_on: { redis: *healthy, postgres: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8480"]

  context-hub:
    <<: *core
    command: service context-hub --host 0.0.0.0 --port 8481
    depends_on: { postgres: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8481"]

  router:
    <<: *core
    command: service router --host 0.0.0.0 --port 8478
    depends_on: { redis: *healthy, nats: *healthy, registry: *healthy, context-hub: *healthy }
    networks: [default, stores]
    deploy: { replicas: 2 }
    # Each replica takes one port of the range. The next above it is the gateway's.
    ports: ["127.0.0.1:${ROUTER_PORTS:-8477-8478}:8478"]
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8478"]

  # Each of these three has its own key, or else the admin token to make that from.
  orchestrator:
    <<: *reach
    command: service orchestrator --host 0.0.0.0 --port 8482
    environment:
      REACH_URL: router:8478
      REACH_SERVICE_KEY: ${ORCHESTRATOR_KEY:-${REACH_ADMIN_TOKEN:-}}
      REACH_METRICS_TOKEN:
      REACH_PLANNER_URL: ${REACH_PLANNER_URL:-}
      REACH_PLANNER_MODEL: ${REACH_PLANNER_MODEL:-}
      REACH_PLANNER_API_KEY: ${REACH_PLANNER_API_KEY:-}
      REACH_PLANNER_TIMEOUT_MS: ${REACH_PLANNER_TIMEOUT_MS:-}
      REACH_PLANNER_MAX_TOKENS: ${REACH_PLANNER_MAX_TOKENS:-}
    depends_on: { router: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8482"]

  bridge:
    <<: *reach
    command: service bridge --host 0.0.0.0 --port 8483
    # It lets requests that are under way end.
    stop_grace_period: 75s
    # REACH_SECRET_*, REACH_WEBHOOK_SECRET* and the bridge's other settings. No other container has them.
    env_file: [{ path: bridge.env, required: false }]
    environment:
      REACH_URL: router:8478
      REACH_SERVICE_KEY: ${BRIDGE_KEY:-${REACH_ADMIN_TOKEN:-}}
      REACH_METRICS_TOKEN:
      REACH_ENVIRONMENT:
      REACH_WEBHOOK_HOSTS:
      REACH_ALERT_WEBHOOK:
      REACH_GATEWAY_URL: ${REACH_GATEWAY_URL:-http://gateway:8479}
    depends_on: { router: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8483"]

  gateway:
    <<: *reach
    command: service gateway --host 0.0.0.0 --port 8479
    environment:
      REACH_URL: router:8478
      REACH_SERVICE_KEY: ${GATEWAY_KEY:-${REACH_ADMIN_TOKEN:-}}
      REACH_METRICS_TOKEN:
      REACH_GATEWAY_URL:
      REACH_ALLOWED_ORIGINS:
      REACH_ALLOWED_HOSTS:
    depends_on: { router: *healthy }
    ports: ["127.0.0.1:${GATEWAY_PORT:-8479}:8479"]
    healthcheck:
      <<: *checked
      # The image has neither curl nor wget.
      test:
        - CMD
        - node
        - -e
        - fetch(process.argv[1]).then((reply) => process.exit(Number(!reply.ok)))
        - http://127.0.0.1:8479/readyz

  # These two start with "--profile monitoring", which needs REACH_METRICS_TOKEN.
  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    command: --config.file=/etc/prometheus/compose.yml --storage.tsdb.path=/prometheus
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics-token]
    networks: [default, stores, dashboards]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-admin}
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/agent-reach.json:/etc/grafana/dashboards/agent-reach.json:ro
      - grafana:/var/lib/grafana
    networks: [dashboards]
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]

secrets:
  metrics-token: { environment: REACH_METRICS_TOKEN }

networks:
  # Redis and NATS ask for no password, so the bridge, which calls whatever host an action names, is kept off their network.
  stores: { internal: true }
  # The registry's way out to an embedding endpoint.
  models: {}
  dashboards: {}

volumes:
  redis:
  nats:
  postgres:
  prometheus:
  grafana:
