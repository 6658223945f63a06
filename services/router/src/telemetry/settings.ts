// OpenTelemetry's standard variables. Its libraries would read only the process's own, and pass over a wrong one.
import { clientPemOf, keyPairSource, quote, ReachError } from "@agent-reach/protocol";

const protocols = ["http/protobuf", "http/json", "grpc"] as const;
const samplers = ["always_on", "always_off", "traceidratio"].flatMap((name) => [`parentbased_${name}`, name]);

export interface Collector {
  protocol: (typeof protocols)[number];
  url: URL;
  headers: Record<string, string>;
  timeoutMillis: number;
  compression: "none" | "gzip";
  /** The names under which these were given. */
  variables: { endpoint: string; protocol: string; headers: string };
  tls: { ca: Buffer | undefined; cert: Buffer | undefined; key: Buffer | undefined };
}

export interface TelemetrySettings {
  collector: Collector;
  sampling: { ratio: number; followsParent: boolean; warning?: string | undefined };
  resource: Record<string, string>;
  batching: {
    maxQueueSize: number;
    maxExportBatchSize: number;
    scheduledDelayMillis: number;
    exportTimeoutMillis: number;
  };
  payloads: boolean;
}

type Env = NodeJS.ProcessEnv;

/** Undefined unless spans are to be exported. */
export function readTelemetry(env: Env): TelemetrySettings | undefined {
  if (flag(env, "OTEL_SDK_DISABLED")) return undefined;
  const exporter = choice(env, "OTEL_TRACES_EXPORTER", ["otlp", "none"]);
  if (exporter === "none" || (!exporter && !text(env, otlp(env, "ENDPOINT")))) return undefined;
  const serviceName = text(env, "OTEL_SERVICE_NAME");
  return {
    collector: collectorOf(env),
    sampling: samplingOf(env),
    resource: { ...pairs(env, "OTEL_RESOURCE_ATTRIBUTES"), ...(serviceName && { "service.name": serviceName }) },
    batching: {
      maxQueueSize: whole(env, "OTEL_BSP_MAX_QUEUE_SIZE", 1) ?? 2048,
      maxExportBatchSize: whole(env, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 1) ?? 512,
      scheduledDelayMillis: whole(env, "OTEL_BSP_SCHEDULE_DELAY", 0) ?? 5000,
      exportTimeoutMillis: whole(env, "OTEL_BSP_EXPORT_TIMEOUT", 1) ?? 30_000,
    },
    payloads: flag(env, "REACH_TRACE_PAYLOADS"),
  };
}

function collectorOf(env: Env): Collector {
  const protocol = choice(env, otlp(env, "PROTOCOL"), protocols) ?? "http/protobuf";
  return {
    protocol,
    url: urlOf(env, protocol === "grpc"),
    headers: headersOf(env, otlp(env, "HEADERS")),
    timeoutMillis: whole(env, otlp(env, "TIMEOUT"), 1) ?? 10_000,
    compression: choice(env, otlp(env, "COMPRESSION"), ["none", "gzip"] as const) ?? "none",
    variables: { endpoint: otlp(env, "ENDPOINT"), protocol: otlp(env, "PROTOCOL"), headers: otlp(env, "HEADERS") },
    tls: tlsOf(env),
  };
}

function urlOf(env: Env, grpc: boolean): URL {
  const variable = otlp(env, "ENDPOINT");
  const example = `http://localhost:${grpc ? 4317 : 4318}`;
  const given = text(env, variable) ?? example;
  const scheme = grpc && !given.includes("://") ? (flag(env, otlp(env, "INSECURE")) ? "http://" : "https://") : "";
  const url = URL.parse(scheme + given);
  // The value stays out of the message, since it may hold a password.
  if (!url || !/^https?:$/.test(url.protocol)) throw wrong(variable, `is not a URL such as ${example}`);
  if (!grpc && !variable.includes("TRACES")) url.pathname = `${url.pathname.replace(/\/$/, "")}/v1/traces`;
  return url;
}

function tlsOf(env: Env): Collector["tls"] {
  const named = (name: string): [string, string | undefined] => [otlp(env, name), text(env, otlp(env, name))];
  const [setting, given] = named("CERTIFICATE");
  const pair = keyPairSource(named("CLIENT_CERTIFICATE"), named("CLIENT_KEY"));
  const { ca, cert, key } = clientPemOf({ ca: given ? { setting, given } : undefined, pair });
  const bytes = (pem: string | undefined): Buffer | undefined => (pem ? Buffer.from(pem) : undefined);
  return { ca: bytes(ca), cert: bytes(cert), key: bytes(key) };
}

function headersOf(env: Env, variable: string): Record<string, string> {
  const headers = pairs(env, variable);
  const unfit = Object.entries(headers).findIndex(([name, value]) => !/^[\w.-]+$/.test(name) || /[^ -~]/.test(value));
  if (unfit >= 0) throw wrong(variable, `has a character in its item ${unfit + 1} that no header can hold`);
  return headers;
}

function samplingOf(env: Env): TelemetrySettings["sampling"] {
  const sampler = choice(env, "OTEL_TRACES_SAMPLER", samplers) ?? "parentbased_always_on";
  const followsParent = sampler.startsWith("parentbased_");
  if (!sampler.endsWith("traceidratio")) {
    const warning =
      text(env, "OTEL_TRACES_SAMPLER_ARG") &&
      `OTEL_TRACES_SAMPLER_ARG is ignored, since the sampler is ${sampler}; set OTEL_TRACES_SAMPLER=parentbased_traceidratio to sample that share`;
    return { followsParent, ratio: sampler.endsWith("always_on") ? 1 : 0, warning };
  }
  const given = text(env, "OTEL_TRACES_SAMPLER_ARG") ?? "1";
  const ratio = Number(given);
  if (ratio >= 0 && ratio <= 1) return { followsParent, ratio };
  throw wrong("OTEL_TRACES_SAMPLER_ARG", `is ${quote(given)}; give a share from 0 to 1, such as 0.01`);
}

/** The variable for traces if that is set, and otherwise the one for all signals. */
function otlp(env: Env, name: string): string {
  const own = `OTEL_EXPORTER_OTLP_TRACES_${name}`;
  return text(env, own) ? own : `OTEL_EXPORTER_OTLP_${name}`;
}

const wrong = (variable: string, why: string): ReachError => new ReachError("INVALID_ARGUMENT", `${variable} ${why}`);
const text = (env: Env, variable: string): string | undefined => env[variable]?.trim() || undefined;
const flag = (env: Env, variable: string): boolean => choice(env, variable, ["true", "false"]) === "true";

function choice<Name extends string>(env: Env, variable: string, names: readonly Name[]): Name | undefined {
  const given = text(env, variable);
  const found = names.find((name) => name === given?.toLowerCase());
  if (given === undefined || found) return found;
  throw wrong(variable, `is ${quote(given)}; give one of ${names.join(", ")}`);
}

function whole(env: Env, variable: string, min: number): number | undefined {
  const given = text(env, variable);
  if (given === undefined) return undefined;
  if (/^\d{1,9}$/.test(given) && Number(given) >= min) return Number(given);
  throw wrong(variable, `is ${quote(given)}; give a whole number from ${min} to 999999999, with no unit`);
}

/** No message shows a value, which may be a credential. */
function pairs(env: Env, variable: string): Record<string, string> {
  const items = (text(env, variable) ?? "").split(",").filter((item) => item.trim() !== "");
  const entries = items.map((item, at) => {
    const [, name, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(item) ?? [];
    if (!name) throw wrong(variable, `has no name=value as its item ${at + 1}; write a comma in a value as %2C`);
    try {
      return [name, decodeURIComponent(value.trim())];
    } catch {
      throw wrong(variable, `has a "%" in its item ${at + 1} that begins no escape; write it as %25`);
    }
  });
  return Object.fromEntries(entries);
}
