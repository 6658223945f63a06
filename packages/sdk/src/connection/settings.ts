import { readFileSync } from "node:fs";
import {
  anonymous,
  type Credentials,
  checkedToken,
  checkName,
  clientTlsOf,
  defaultNamespace,
  defaultPort,
  quote,
  ReachError,
  readTlsSettings,
  type TlsOptions,
} from "@agent-reach/protocol";
import { checkOptions, isRecord, name, oneOrMore, type Rule, text } from "../values/options.ts";

export interface ConnectOptions {
  /**
   * A router's `host:port`, or several, as an array or separated by commas. They are tried in order.
   * By default `REACH_URL`, or else `127.0.0.1:8478`.
   */
  url?: string | readonly string[] | undefined;
  /**
   * For a mesh with authentication on. A function is asked at each call, so that a token can be rotated with no restart.
   * By default `REACH_TOKEN`, or else what the file `REACH_TOKEN_FILE` holds at that moment.
   */
  token?: string | (() => string) | undefined;
  /** `true` trusts the authorities that Node does. If it is absent, the `REACH_TLS*` variables decide. */
  tls?: boolean | TlsOptions | undefined;
  /** By default `REACH_NAMESPACE`, or else the token's, or else `default`. */
  namespace?: string | undefined;
  /**
   * The name under which this program's tasks and entries are recorded where authentication is off.
   * Where it is on, the token alone says who this is.
   * By default `REACH_IDENTITY`, or else `anonymous`.
   */
  identity?: string | undefined;
}

export interface Settings {
  addresses: readonly string[];
  /** Empty for the token's. */
  namespace: string;
  identity: string;
  credentials: Credentials;
  /** The task for which `reach exec` runs this program, and within whose `allow` it stays. */
  scriptTaskId?: string | undefined;
}

export function readSettings(options: ConnectOptions, env: NodeJS.ProcessEnv = process.env): Settings {
  checkOptions("connect", options, {
    url: oneOrMore(text),
    token: tokenRule,
    tls: tlsRule,
    namespace: name,
    identity: name,
  });
  const url = options.url ?? (env.REACH_URL?.trim() || `127.0.0.1:${defaultPort}`);
  const source = options.url === undefined ? "REACH_URL" : "url";
  // The value is not shown, since what stands before an "@" may be a password.
  if (String(url).includes("@")) {
    throw new ReachError("INVALID_ARGUMENT", `${source} has an "@"; give a router's host:port, with no scheme or user`);
  }
  const listed = [url].flat().flatMap((part) => part.split(","));
  const addresses = listed.map((part) => part.trim()).filter((part) => part !== "");
  if (addresses.length === 0) throw new ReachError("INVALID_ARGUMENT", `${source} names no router; give host:port`);
  for (const address of addresses) checkAddress(source, address);

  const token = tokenSourceOf(options, env);
  const named = options.namespace ?? (env.REACH_NAMESPACE?.trim() || undefined);
  if (named !== undefined) checkName("the namespace", named);
  const namespace = named ?? (token ? "" : defaultNamespace);
  const identity = options.identity ?? (env.REACH_IDENTITY?.trim() || anonymous);
  checkName("the identity", identity);
  const tls = options.tls === undefined ? readTlsSettings(env).client() : clientTlsOf(options.tls);
  const scriptTaskId = env.REACH_TASK_ID?.trim() || undefined;
  return { addresses, namespace, identity, credentials: { token, tls }, scriptTaskId };
}

/** Unlike the other rules, it never shows the value. */
const tokenRule: Rule = (what, value) => {
  if (typeof value === "string" || typeof value === "function") return;
  throw new ReachError("INVALID_ARGUMENT", `${what} must be a string, or a function that gives one`);
};

/** Nor do these, since it may be a key. */
const pemRule: Rule = (what, value) => {
  if (typeof value === "string" || value instanceof Uint8Array) return;
  throw new ReachError("INVALID_ARGUMENT", `${what} must be a file's path, or PEM in a string or a Buffer`);
};

const tlsRule: Rule = (what, value) => {
  if (typeof value === "boolean") return;
  if (!isRecord(value))
    throw new ReachError("INVALID_ARGUMENT", `${what} must be true, false or { ca, cert, key, serverName }`);
  checkOptions<TlsOptions>("tls", value, { ca: pemRule, cert: pemRule, key: pemRule, serverName: text });
};

function tokenSourceOf({ token }: ConnectOptions, env: NodeJS.ProcessEnv): Credentials["token"] {
  if (typeof token === "function") return keepingLast(() => checkedToken('what "token" gave', String(token())));
  const given = token ?? (env.REACH_TOKEN?.trim() || undefined);
  if (given !== undefined) {
    const checked = checkedToken(token === undefined ? "REACH_TOKEN" : "the token", given);
    return () => checked;
  }
  const file = env.REACH_TOKEN_FILE?.trim();
  return file ? keepingLast(() => checkedToken(`the file ${quote(file)}`, readTokenFile(file))) : undefined;
}

function readTokenFile(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    // Node's error quotes the path, which may be a token that was put in the wrong variable.
    const { code } = error as NodeJS.ErrnoException;
    const advice = "give a file's path there, or the token itself in REACH_TOKEN";
    throw new ReachError("INVALID_ARGUMENT", `REACH_TOKEN_FILE cannot be read (${code}); ${advice}`);
  }
}

/** Only the first reading may fail: a file is empty for a moment while it is replaced. */
function keepingLast(read: () => string): () => string {
  let last = read();
  return () => {
    try {
      last = read();
    } catch {
      // If the last one has ended, the router says so.
    }
    return last;
  };
}

function checkAddress(source: string, address: string): void {
  const port = Number(/^(?:[\w.-]+|\[[\da-f:.]+\]):(\d+)$/i.exec(address)?.[1]);
  if (port >= 1 && port <= 65_535) return;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${source} ${quote(address)} is not a router's address; give host:port with no scheme, as in 127.0.0.1:${defaultPort}`,
  );
}
