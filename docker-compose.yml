# The mesh has no authentication, so only the routers are published, and only on the host's loopback.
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
  environment:
    REACH_REDIS_URL: redis://redis:6379
    REACH_NATS_URL: nats://nats:4222
    REACH_POSTGRES_URL: postgres://reach:${POSTGRES_PASSWORD:-reach}@postgres:5432/reach
    REACH_REGISTRY_URL: registry:8480
    REACH_CONTEXT_HUB_URL: context-hub:8481

x-healthy: &healthy
  condition: service_healthy

services:
  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    # Redis holds every unfinished task: it syncs each write before answering, and never evicts.
    command: redis-server --port 6379 --dir /data --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: [redis:/data]
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -e, -p, "6379", ping]

  nats:
    image: nats:2.11-alpine
    restart: unless-stopped
    command: nats-server --port 4222 --http_port 8222 --jetstream --store_dir /data
    volumes: [nats:/data]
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
    healthcheck:
      <<: *checked
      # Over TCP, because the server that first sets up the database answers on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, reach]

  registry:
    <<: *reach
    command: service registry --host 0.0.0.0 --port 8480 --allow-unauthenticated-remote
    depends_on: { redis: *healthy, postgres: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8480"]

  context-hub:
    <<: *reach
    command: service context-hub --host 0.0.0.0 --port 8481 --allow-unauthenticated-remote
    depends_on: { postgres: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8481"]

  router:
    <<: *reach
    command: service router --host 0.0.0.0 --port 8478 --allow-unauthenticated-remote
    depends_on: { redis: *healthy, nats: *healthy, registry: *healthy, context-hub: *healthy }
    deploy: { replicas: 2 }
    # Each replica takes one port of the range.
    ports: ["127.0.0.1:${ROUTER_PORTS:-8478-8480}:8478"]
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8478"]

  orchestrator:
    <<: *reach
    # Only its own health check calls its port.
    command: service orchestrator --port 8482
    environment: { REACH_URL: "router:8478" }
    depends_on: { router: *healthy }
    healthcheck:
      <<: *checked
      test: [CMD, reach, health, --url, "127.0.0.1:8482"]

volumes:
  redis:
  nats:
  postgres:
