import { anonymous, checkName, defaultNamespace, defaultPort, quote, ReachError } from "@agent-reach/protocol";
import { checkOptions, name, oneOrMore, text } from "../values/options.ts";

export interface ConnectOptions {
  /**
   * A router's `host:port`, or several, as an array or separated by commas. They are tried in order.
   * By default `REACH_URL`, or else `127.0.0.1:8478`.
   */
  url?: string | readonly string[] | undefined;
  /** By default `REACH_NAMESPACE`, or else `default`. */
  namespace?: string | undefined;
  /**
   * The name under which this program's tasks and entries are recorded. Nothing verifies it.
   * By default `REACH_IDENTITY`, or else `anonymous`.
   */
  identity?: string | undefined;
}

export interface Settings {
  addresses: readonly string[];
  namespace: string;
  identity: string;
}

export function readSettings(options: ConnectOptions, env: NodeJS.ProcessEnv = process.env): Settings {
  checkOptions("connect", options, { url: oneOrMore(text), namespace: name, identity: name });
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

  const namespace = options.namespace ?? (env.REACH_NAMESPACE?.trim() || defaultNamespace);
  checkName("the namespace", namespace);
  const identity = options.identity ?? (env.REACH_IDENTITY?.trim() || anonymous);
  checkName("the identity", identity);
  return { addresses, namespace, identity };
}

function checkAddress(source: string, address: string): void {
  const port = Number(/^(?:[\w.-]+|\[[\da-f:.]+\]):(\d+)$/i.exec(address)?.[1]);
  if (port >= 1 && port <= 65_535) return;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${source} ${quote(address)} is not a router's address; give host:port with no scheme, as in 127.0.0.1:${defaultPort}`,
  );
}
