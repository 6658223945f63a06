// Environment variables. None that names a file is spoilt, since the file would be read.
import { adminTokensOf, readAlertWebhook } from "@agent-reach/protocol";
import { createLog, readLimits, readModelEndpoint, readWebhookHosts } from "@agent-reach/service-kit";
import * as mesh from "../../../packages/mesh/src/settings.ts";
import { readSettings } from "../../../packages/sdk/src/connection/settings.ts";
import { readPostgresUrl } from "../../../packages/sql/src/postgres-url.ts";
import { parseRedisUrl } from "../../../packages/store/src/redis-url.ts";
import { readSigningKeys } from "../../../services/bridge/src/webhooks/signature.ts";
import { readGatewaySettings } from "../../../services/gateway/src/settings.ts";
import { readModelSettings } from "../../../services/orchestrator/src/planner/settings.ts";
import { readTelemetry } from "../../../services/router/src/telemetry/settings.ts";
import type { Parser } from "./parser.ts";

/** The values stand one to a line, so that the names stay whole. */
function variables(valid: Record<string, string>, read: (env: Record<string, string>) => unknown): Parser {
  const envOf = (values: string[]) => Object.fromEntries(Object.keys(valid).map((name, at) => [name, values[at]]));
  return { valid: [Object.values(valid).join("\n")], parse: (text) => read(envOf(text.split("\n"))) };
}

const log = createLog("silent");

export const settings: Record<string, Parser> = {
  limits: variables({ REACH_LEASE_MS: "20000", REACH_MAX_ATTEMPTS: "5", REACH_TOTALS_STEP_MS: "1000" }, readLimits),
  "a client's": variables(
    { REACH_URL: "a.example:8478, [::1]:1", REACH_TOKEN: "token", REACH_NAMESPACE: "n", REACH_IDENTITY: "me" },
    (env) => readSettings({}, env),
  ),
  "a service's": variables(
    {
      REACH_NATS_URL: "nats://a.example:4222,tls://b.example",
      REACH_POSTGRES_URL: "postgres://user:word@a.example/reach",
      REACH_REGISTRY_URL: "a.example:8480, b.example:8480",
      REACH_NATS_REPLICAS: "3",
      REACH_MESH_NAME: "reach_2",
      REACH_REDIS_WAIT_REPLICAS: "1",
      REACH_ADMIN_TOKEN: "new,old",
    },
    (env) => [
      ...["NATS", "POSTGRES"].map((server) => mesh.serverUrl(env, `REACH_${server}_URL`)),
      mesh.peerAddresses(env, "REACH_REGISTRY_URL"),
      mesh.meshName(env),
      mesh.waitReplicas(env),
      mesh.natsReplicas(env),
      adminTokensOf(env),
    ],
  ),
  "Redis's URL": {
    valid: [
      "rediss://user:w%40rd@a.example:6379/1",
      "redis+sentinel://:word@a.example:26379,[::1]:26379/primary",
      "redis+cluster://a.example:7000,b.example:7001",
    ],
    parse: parseRedisUrl,
  },
  "Postgres's URL": {
    valid: ["postgres://user:w%40rd@a.example:5432,[::1]/reach?sslmode=require&channel_binding=disable"],
    parse: (text) => readPostgresUrl(text, undefined),
  },
  "the gateway's": variables(
    {
      REACH_GATEWAY_URL: "https://reach.example/mesh/",
      REACH_ALLOWED_ORIGINS: "https://app.example, http://localhost:5173",
      REACH_ALLOWED_HOSTS: "reach.example,gateway",
    },
    (env) => readGatewaySettings(env, { authenticates: true, local: false }, log),
  ),
  "webhooks'": {
    ...variables(
      {
        REACH_WEBHOOK_HOSTS: "*.hooks.example,bücher.example:8443 [::1]",
        REACH_ALERT_WEBHOOK: "https://a.hooks.example/alerts",
        REACH_WEBHOOK_SECRET: `whsec_${"A".repeat(43)}=`,
      },
      (env) => [readAlertWebhook(env, readWebhookHosts(env)), readSigningKeys(env, "default")],
    ),
    // A secret is read as a delivery is made, which is tried again.
    reasons: ["UNAVAILABLE"],
  },
  "models'": variables(
    {
      REACH_PLANNER_URL: "http://model.example:8080/v1",
      REACH_PLANNER_MODEL: "small",
      REACH_PLANNER_API_KEY: "key",
      REACH_PLANNER_TIMEOUT_MS: "1000",
    },
    (env) => [readModelEndpoint(env, "REACH_PLANNER"), readModelSettings(env)],
  ),
  "OpenTelemetry's": variables(
    {
      OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector.example:4318",
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
      OTEL_EXPORTER_OTLP_HEADERS: "x-key=a%2Cb,x-team=c",
      OTEL_RESOURCE_ATTRIBUTES: "region=eu",
      OTEL_TRACES_SAMPLER: "traceidratio",
      OTEL_TRACES_SAMPLER_ARG: "0.5",
      OTEL_BSP_SCHEDULE_DELAY: "100",
    },
    readTelemetry,
  ),
};
