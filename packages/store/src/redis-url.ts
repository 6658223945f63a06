// No message here quotes the URL: nobody can tell which part of a malformed one is its password.
import { ReachError } from "@agent-reach/protocol";

/** As Redis itself names them. */
export type RedisMode = "standalone" | "sentinel" | "cluster";

export interface Address {
  host: string;
  port: number;
}

export interface Login {
  username?: string | undefined;
  password?: string | undefined;
}

/** What the settings beside the URL say. */
export interface RedisAccess extends Login {
  sentinelUsername?: string | undefined;
  sentinelPassword?: string | undefined;
  /** PEM, which is read at each dial. */
  certificates?: Readonly<Record<"ca" | "cert" | "key", string | undefined>> | undefined;
  /** The name that every server's certificate must have. By default the host of its address. */
  serverName?: string | undefined;
}

export interface RedisTarget {
  /** What answers at the `addresses`. */
  mode: RedisMode;
  addresses: [Address, ...Address[]];
  /** What the Sentinels call the primary. */
  primaryName: string;
  db: number;
  login: Login;
  sentinelLogin: Login;
  tls: Pick<RedisAccess, "certificates" | "serverName"> | undefined;
}

export const urlForms: Record<RedisMode, string> = {
  standalone: "redis://HOST:PORT",
  sentinel: "redis+sentinel://HOST:PORT,HOST:PORT/PRIMARY_NAME",
  cluster: "redis+cluster://HOST:PORT,HOST:PORT",
};

const urlPattern = /^redis(s?)(?:([+-])(sentinel|cluster))?:\/\/([^/?#]*)([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;
const addressPattern = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;
const encodeAdvice = "percent-encode any / ? # & or % in a password";

const loginSettings = {
  username: "REACH_REDIS_USERNAME",
  password: "REACH_REDIS_PASSWORD",
  sentinelUsername: "REACH_REDIS_SENTINEL_USERNAME",
  sentinelPassword: "REACH_REDIS_SENTINEL_PASSWORD",
} as const;
const parameters = ["db", "username", "password", "sentinelUsername", "sentinelPassword", "sentinelMasterId"] as const;
type Parts = Partial<Record<(typeof parameters)[number], string>>;

export const textOfAddress = ({ host, port }: Address): string => `${host.includes(":") ? `[${host}]` : host}:${port}`;

export function parseRedisUrl(url: string, access: RedisAccess = {}): RedisTarget {
  const match = urlPattern.exec(url);
  if (!match) refuse(`is not a Redis URL; write it as ${Object.values(urlForms).join(" or ")}`);
  const [, secure, joiner, kind = "standalone", authority = "", path = "", query = "", fragment] = match;
  const mode = kind.toLowerCase() as RedisMode;
  if (/,\s*redis[\w+-]*:$/i.test(authority)) refuse(`has several URLs; write one, as ${severalForms()}`);
  // Java's clients name the primary after a "#". Elsewhere that, like a late "@", shows a password that was cut in two.
  const namesPrimary = joiner === "-" && mode === "sentinel";
  if (`${path}${fragment}`.includes("@") || (fragment !== undefined && !namesPrimary)) {
    refuse(`is not of the form ${urlForms[mode]}; ${encodeAdvice}`);
  }

  const at = authority.lastIndexOf("@");
  const parts = readQuery(query);
  if (at >= 0) {
    const [username = "", ...password] = authority.slice(0, at).split(":");
    give(parts, "username", username);
    give(parts, "password", password.join(":"));
  }
  give(parts, "sentinelMasterId", fragment ?? "");
  const segments = path.split("/").filter(Boolean);
  if (mode === "sentinel" && !parts.sentinelMasterId) give(parts, "sentinelMasterId", segments.shift() ?? "");
  give(parts, "db", segments.join("/"));

  const addresses = readAddresses(authority.slice(at + 1), mode);
  const { db = "0", sentinelMasterId: primaryName = "" } = parts;
  if (!/^\d{1,9}$/.test(db)) refuse("has a database that is not a number; end it with one such as /0, or with none");
  if (mode === "cluster" && Number(db) > 0) refuse("names a database, and a Cluster has only one; leave it out");
  if (mode === "sentinel" && !primaryName) refuse(`does not name the primary; write it as ${urlForms.sentinel}`);
  const sentinelLogin = readLogin(parts, access, "sentinelUsername", "sentinelPassword");
  if (mode !== "sentinel" && (primaryName || sentinelLogin.password)) {
    refuse(`names no Sentinels, yet a password or a name for them is given; write it as ${urlForms.sentinel}`);
  }
  const { certificates, serverName } = access;
  if (!secure && (certificates || serverName)) {
    refuse('asks for no TLS, yet a REACH_REDIS_TLS_ setting is given; begin it with "rediss"');
  }
  const login = readLogin(parts, access, "username", "password");
  const tls = secure ? { certificates, serverName } : undefined;
  return { mode, addresses, primaryName, db: Number(db), login, sentinelLogin, tls };
}

function readQuery(query: string): Parts {
  const parts: Parts = {};
  for (const pair of query.split("&").filter(Boolean)) {
    const [given = "", ...value] = pair.split("=");
    const name = parameters.find((known) => known.toLowerCase() === given.replaceAll("_", "").toLowerCase());
    if (!name) refuse(`has a parameter other than ${parameters.join(", ")}; remove it, or ${encodeAdvice}`);
    give(parts, name, value.join("="));
  }
  return parts;
}

function give(parts: Parts, name: keyof Parts, encoded: string): void {
  if (encoded === "") return;
  if (parts[name] !== undefined) refuse(`gives its ${name} twice; keep one`);
  try {
    parts[name] = decodeURIComponent(encoded);
  } catch {
    refuse(`has a "%" that begins no escape in its ${name}; write it as %25`);
  }
}

function readAddresses(list: string, mode: RedisMode): RedisTarget["addresses"] {
  const addresses = list.split(",").map((text) => {
    const [, ipv6, host = ipv6, port = mode === "sentinel" ? 26_379 : 6_379] = addressPattern.exec(text.trim()) ?? [];
    if (host !== undefined && Number(port) >= 1 && Number(port) <= 65_535) return { host, port: Number(port) };
    return refuse(`has an address that is not HOST, HOST:PORT or [IPV6]:PORT; correct it, or ${encodeAdvice}`);
  });
  if (mode === "standalone" && addresses.length > 1) refuse(`has several hosts; write it as ${severalForms()}`);
  // A Sentinel that is listed twice would count twice towards a majority.
  return [...new Map(addresses.map((one) => [textOfAddress(one), one])).values()] as RedisTarget["addresses"];
}

function readLogin(parts: Parts, access: RedisAccess, ...names: (keyof typeof loginSettings)[]): Login {
  const [username, password] = names.map((name) => {
    const [own, beside] = [parts[name], access[name]];
    if (own && beside && own !== beside) refuse(`has another ${name} than ${loginSettings[name]}; keep one`);
    return own ?? beside;
  });
  // Some tools read "WORD@" as a user, and others as a password.
  if (username && !password)
    refuse("gives a user no password; write USER:PASSWORD@ or :PASSWORD@, or use the settings");
  return { username, password };
}

const severalForms = (): string => `${urlForms.sentinel} or ${urlForms.cluster}`;

function refuse(fault: string): never {
  throw new ReachError("INVALID_ARGUMENT", `REACH_REDIS_URL ${fault}`);
}
