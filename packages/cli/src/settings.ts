// Every variable but the limits, which are in protocol's limits.ts. "reach service --help" and docs/settings.md are
// made from this, and "npm run check" fails if the code names a variable that it lacks. A last `*` is any ending.

interface SettingGroup {
  title: string;
  /** Of the manual. */
  page: string;
  settings: Record<string, [is: string, byDefault?: string]>;
}

const ofClients: SettingGroup = {
  title: "Clients",
  page: "tokens.md",
  settings: {
    REACH_URL: ["the routers, with commas between them", "`127.0.0.1:8478`"],
    REACH_TOKEN: ["the client's token"],
    REACH_TOKEN_FILE: ["a file that holds it, which is read again at each call"],
    REACH_NAMESPACE: ["the namespace", "the token's, or `default`"],
    REACH_IDENTITY: ["who is asking, where authentication is off", "`anonymous`; for the CLI, `cli`"],
  },
};

const ofServices: SettingGroup[] = [
  {
    title: "Services",
    page: "deployment.md",
    settings: {
      REACH_REGISTRY_URL: ["for a router that runs by itself: the registries' `host:port`, with commas between them"],
      REACH_CONTEXT_HUB_URL: ["for a router that runs by itself: the context hubs' `host:port`, likewise"],
      REACH_URL: ["for an orchestrator, a bridge or a gateway that runs by itself: the routers"],
      REACH_MESH_NAME: ["the prefix of Redis's keys and NATS's streams, and the Postgres schema", "`reach`"],
      REACH_ADMIN_TOKEN: ["for the registry, the hub and routers: turns authentication on, and is the first token"],
      REACH_SERVICE_KEY: ["for the other services: what `reach token service-key` prints, in place of the admin token"],
      REACH_METRICS_TOKEN: ["the bearer token that reads `/metrics`, and nothing else"],
      REACH_LOG_LEVEL: [
        "`trace`, `debug`, `info`, `warn`, `error` or `silent`. Logs are JSON lines on stderr, and one about a task has its `taskId` and `traceId`",
        "`info`; `warn` in `reach dev`",
      ],
    },
  },
  {
    title: "Redis",
    page: "redis.md",
    settings: {
      REACH_REDIS_URL: ["for routers and the registry: `redis://`, `redis+sentinel://` or `redis+cluster://`"],
      REACH_REDIS_USERNAME: ["the ACL user, if the URL has none"],
      REACH_REDIS_PASSWORD: ["the password, if the URL has none"],
      REACH_REDIS_SENTINEL_USERNAME: ["the user at the Sentinels"],
      REACH_REDIS_SENTINEL_PASSWORD: ["the password at the Sentinels"],
      REACH_REDIS_TLS_CA: ["with `rediss`: the authorities to trust, as a path or the PEM", "those that Node trusts"],
      REACH_REDIS_TLS_CERT: ["the client's certificate"],
      REACH_REDIS_TLS_KEY: ["its key"],
      REACH_REDIS_TLS_SERVER_NAME: ["the name that every server's certificate must have", "the host that is dialled"],
      REACH_REDIS_WAIT_REPLICAS: ["the replicas that must have a write before it is acknowledged", "0"],
    },
  },
  {
    title: "NATS",
    page: "nats.md",
    settings: {
      REACH_NATS_URL: ["for routers: the servers, with commas between them"],
      REACH_NATS_REPLICAS: ["the servers that keep a copy of each stream, from 1 to 5", "3 in a cluster, otherwise 1"],
      REACH_NATS_CREDS: ["a `.creds` file or an nkey's seed: its path, or the text itself"],
      REACH_NATS_TLS_CA: ["the certificates to trust", "Node's authorities"],
      REACH_NATS_TLS_CERT: ["a client certificate"],
      REACH_NATS_TLS_KEY: ["that certificate's key"],
    },
  },
  {
    title: "Postgres",
    page: "postgres.md",
    settings: {
      REACH_POSTGRES_URL: ["for the registry and the context hub: a URL as libpq reads it, with one host or several"],
      REACH_POSTGRES_TLS_CA: ["the certificates to trust", "Node's authorities"],
      REACH_POSTGRES_TLS_CERT: ["a client certificate"],
      REACH_POSTGRES_TLS_KEY: ["that certificate's key"],
    },
  },
  {
    title: "TLS of services and clients",
    page: "deployment.md#tls",
    settings: {
      REACH_TLS_CERT: ["a service's certificate. With its key, it turns TLS on for every port of the process"],
      REACH_TLS_KEY: ["that certificate's key"],
      REACH_TLS_CLIENT_CA: ["mutual TLS: the authorities, one of which must have signed a client's certificate"],
      REACH_TLS: ["`on` or `off`, for the calls that a process makes", "on if `REACH_TLS_CERT` or any below is set"],
      REACH_TLS_CA: ["the certificates to trust", "Node's authorities"],
      REACH_TLS_CLIENT_CERT: ["what a client shows to a port that asks", "`REACH_TLS_CERT`"],
      REACH_TLS_CLIENT_KEY: ["that certificate's key", "`REACH_TLS_KEY`"],
      REACH_TLS_SERVER_NAME: ["the name that a server's certificate must have", "the host of the address"],
    },
  },
  {
    title: "The gateway",
    page: "gateway.md#settings",
    settings: {
      REACH_GATEWAY_URL: ["where outside systems reach the gateway; bridges need it too", "the request's own address"],
      REACH_ALLOWED_ORIGINS: ["the origins of other pages that may use it, or `*`"],
      REACH_ALLOWED_HOSTS: ["the names that it answers to besides addresses and `localhost`, or `*`"],
    },
  },
  {
    title: "The bridge",
    page: "actions.md#running-bridges",
    settings: {
      "REACH_SECRET_*": ["the secrets that actions name"],
      REACH_ACTION_HOSTS: ["the hosts that actions may reach", "any"],
      REACH_ENVIRONMENT: ["which of an action's `environments` it calls"],
      REACH_MIDDLEWARE_DIR: ["the folder of middleware modules"],
    },
  },
  {
    title: "Webhooks",
    page: "webhooks.md",
    settings: {
      REACH_WEBHOOK_HOSTS: ["for routers and bridges: the hosts that webhooks may go to"],
      "REACH_WEBHOOK_SECRET*": ["for bridges: what they sign with, in each namespace"],
      REACH_ALERT_WEBHOOK: ["for routers and bridges: the URL that alerts are posted to"],
    },
  },
  {
    title: "The model that finds by meaning",
    page: "finding.md#setting-a-model",
    settings: {
      REACH_EMBEDDING_MODEL: ["for the registry: a model's name on Hugging Face or at the endpoint, or its folder"],
      REACH_EMBEDDING_URL: ["an OpenAI-compatible endpoint"],
      REACH_EMBEDDING_API_KEY: ["its bearer token"],
    },
  },
  {
    title: "The model that plans",
    page: "planning.md#setting-a-model",
    settings: {
      REACH_PLANNER_URL: ["for the orchestrator: an OpenAI-compatible endpoint"],
      REACH_PLANNER_MODEL: ["the model's name there"],
      REACH_PLANNER_API_KEY: ["its bearer token"],
      REACH_PLANNER_TIMEOUT_MS: ["the time for one reply, up to 240000", "120000"],
      REACH_PLANNER_MAX_TOKENS: ["the length of one reply", "4096"],
    },
  },
  {
    title: "Spans",
    page: "opentelemetry.md#settings",
    settings: {
      "OTEL_*": [
        "for routers: OpenTelemetry's own variables, of which `OTEL_EXPORTER_OTLP_ENDPOINT` turns the export on",
      ],
      REACH_TRACE_PAYLOADS: ["`true` puts inputs and outputs into spans", "`false`"],
    },
  },
];

export const settingGroups = [ofClients, ...ofServices];

export function serviceSettingsHelp(): string {
  const lines = ofServices
    .flatMap(({ settings }) => Object.entries(settings))
    .map(([name, [is]]) => `  ${name.padEnd(26)} ${is.split(". ")[0]?.replaceAll("`", "")}`);
  return `\nSettings:\n${lines.join("\n")}`;
}
