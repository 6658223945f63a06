// REACH_POSTGRES_URL as libpq reads it. pg itself knows one host only, and gives `sslmode` other meanings.
import type { ConnectionOptions } from "node:tls";
import { clientPemOf, keyPairSource, quote, ReachError, Renewable } from "@agent-reach/protocol";
import pg from "pg";

/** PEM. It is read for each connection, so it may change. */
export type PostgresTls = Readonly<Record<"ca" | "cert" | "key", string | undefined>>;

/** One server of the URL. */
export interface Host {
  /** `host:port` */
  address: string;
  /** How to connect to it, in the order to try: with TLS, without, or both. Each follows the TLS files as they change. */
  ways: (() => pg.ClientConfig)[];
}

/** For each `sslmode`, whether each try has TLS. */
const triesOfMode = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  "verify-ca": [true],
  "verify-full": [true],
};
type Mode = keyof typeof triesOfMode;

const fileParameters = { ca: "sslrootcert", cert: "sslcert", key: "sslkey" } as const;
const tlsParameters = ["ssl", "sslmode", ...Object.values(fileParameters)];
/** To pass over one of these would protect less than was asked for. */
const unsupported = ["sslcrl", "sslcrldir", "sslpassword", "require_auth", "requirepeer", "ssl_min_protocol_version"];

const invalid = (fault: string): ReachError => new ReachError("INVALID_ARGUMENT", `REACH_POSTGRES_URL ${fault}`);

/** `name` is for messages, and has no password. */
export function readPostgresUrl(text: string, tls: PostgresTls | undefined): { name: string; hosts: Host[] } {
  const urls = splitHosts(text);
  const searchParams = new URLSearchParams(urls[0]?.search);
  checkParameters(searchParams);
  const mode = modeOf(searchParams, tls);
  const ssl = tlsOptionsOf(mode, searchParams, tls);
  const enableChannelBinding = searchParams.get("channel_binding") !== "disable";
  let database: string | undefined;
  const hosts = urls.map((url): Host => {
    for (const name of tlsParameters) url.searchParams.delete(name);
    const common = { connectionString: url.href, enableChannelBinding };
    // pg fills in what the URL leaves out from the PG* variables.
    const client = new pg.Client({ ...common, ssl: true });
    database = client.database;
    const tries = client.host.startsWith("/") ? [false] : triesOfMode[mode];
    return {
      address: `${client.host.includes(":") ? `[${client.host}]` : client.host}:${client.port}`,
      ways: tries.map((secure) => () => ({ ...common, ssl: secure && ssl() })),
    };
  });
  return { name: `Postgres at ${hosts.map(({ address }) => address).join(",")}/${database}`, hosts };
}

/** A URL for each host. */
function splitHosts(text: string): URL[] {
  // An "@" in the path is most likely that of a password with a "/", part of which would then be shown as the host.
  const [, user = "", hosts, rest = ""] =
    /^postgres(?:ql)?:\/\/([^/?#]*@)?([^/?#@]*)((?:\/[^?#@]*)?(?:\?[^#]*)?)$/i.exec(text) ?? [];
  const urls = hosts?.split(",").map((host) => {
    // A URL cannot have a user with no host, as one that gives a socket's folder in `host=` does.
    const url = URL.parse(
      `postgres://${user}${host.trim() || encodeURIComponent(process.env.PGHOST || "localhost")}${rest}`,
    );
    return [...(url?.searchParams.keys() ?? [])].some((name) => name.includes("@")) ? null : url;
  });
  if (urls?.every((url) => url !== null) && isDecodable(text)) return urls;
  // The value stays out of the message: nobody can tell which part of a malformed URL is its password.
  throw invalid(
    "is not a URL such as postgres://user:password@127.0.0.1:5432/reach; check its scheme and ports, " +
      "list several hosts as host1:5432,host2:5432, and percent-encode any password",
  );
}

function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

function checkParameters(parameters: URLSearchParams): void {
  const refused = unsupported.find((name) => parameters.has(name));
  if (refused) throw invalid(`has ${refused}, which is not supported; remove it`);
  const role = parameters.get("target_session_attrs") ?? "any";
  if (!["any", "read-write", "primary"].includes(role)) {
    throw invalid(`has target_session_attrs=${quote(role)}, but every service writes; remove it`);
  }
  if (parameters.get("channel_binding") === "require") {
    throw invalid("has channel_binding=require, which cannot be enforced; give sslmode=verify-full in its place");
  }
  if (parameters.get("host")?.includes(",")) {
    throw invalid("has several hosts in host=; list them after the @, as host1:5432,host2:5432");
  }
}

function modeOf(parameters: URLSearchParams, tls: PostgresTls | undefined): Mode {
  const implied = tls || parameters.get("sslrootcert") === "system" ? "verify-full" : undefined;
  const legacy = parameters.get("ssl") === "true" ? "require" : undefined;
  const mode = parameters.get("sslmode") ?? implied ?? legacy ?? (process.env.PGSSLMODE || "prefer");
  if (!Object.hasOwn(triesOfMode, mode)) {
    throw invalid(`has the sslmode ${quote(mode)}; give one of ${Object.keys(triesOfMode).join(", ")}`);
  }
  if (tls && triesOfMode[mode as Mode].includes(false)) {
    throw invalid(`has sslmode=${mode}, which can go without TLS, though REACH_POSTGRES_TLS_* is set; remove either`);
  }
  return mode as Mode;
}

function tlsOptionsOf(mode: Mode, parameters: URLSearchParams, tls: PostgresTls | undefined): () => ConnectionOptions {
  if (mode === "disable") return () => ({});
  const system = parameters.get("sslrootcert") === "system";
  const files = filesOf(parameters, tls);
  const pem = (part: keyof PostgresTls): string | undefined => tls?.[part] ?? files.current()[part];
  const options = (): ConnectionOptions => {
    const ca = pem("ca");
    return {
      ca,
      cert: pem("cert"),
      key: pem("key"),
      allowPartialTrustChain: ca !== undefined,
      // As in libpq, an authority that is given is used in every mode.
      rejectUnauthorized: ca !== undefined || mode === "verify-full",
      ...(mode !== "verify-full" && { checkServerIdentity: () => undefined }),
    };
  };
  // Any public authority's certificate, for any name, would pass.
  if (mode !== "verify-full" && (system || (mode === "verify-ca" && !pem("ca")))) {
    throw invalid(`has sslmode=${mode} with no private authority; set REACH_POSTGRES_TLS_CA, or use verify-full`);
  }
  return options;
}

/** Those that the URL itself names. */
function filesOf(parameters: URLSearchParams, tls: PostgresTls | undefined): Renewable<PostgresTls> {
  const named = (part: keyof PostgresTls): [string, string | undefined] => {
    const parameter = fileParameters[part];
    const path = parameters.get(parameter) || undefined;
    if (path && tls?.[part]) {
      throw invalid(`has ${parameter}, and REACH_POSTGRES_TLS_${part.toUpperCase()} is set too; keep one`);
    }
    return [`REACH_POSTGRES_URL's ${parameter}`, path];
  };
  const [setting, given] = named("ca");
  const ca = given && given !== "system" ? { setting, given } : undefined;
  const pair = keyPairSource(named("cert"), named("key"));
  return new Renewable((read) => clientPemOf({ ca, pair }, read));
}
