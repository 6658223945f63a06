import { ReachError } from "../errors.ts";
import { quote } from "../names.ts";
import { ClientTls } from "./client.ts";
import { type KeyPairSource, keyPairSource, type PemSource } from "./pem.ts";

export interface TlsSettings {
  /** What this process's ports show. With none, they have no TLS. */
  served: KeyPairSource | undefined;
  /** Who vouches for the clients of those ports. With none, they need no certificate. */
  clientCa: PemSource | undefined;
  /** What it shows as a client. */
  shown: KeyPairSource | undefined;
  /** For its calls. Undefined if they have no TLS. */
  client(): ClientTls | undefined;
}

const switches: Record<string, boolean> = {
  on: true,
  true: true,
  yes: true,
  1: true,
  off: false,
  false: false,
  no: false,
  0: false,
};

export function readTlsSettings(env: NodeJS.ProcessEnv): TlsSettings {
  const named = (setting: string): [string, string | undefined] => [setting, env[setting]?.trim() || undefined];
  const source = (name: string): PemSource | undefined => {
    const [setting, given] = named(name);
    return given === undefined ? undefined : { setting, given };
  };
  const served = keyPairSource(named("REACH_TLS_CERT"), named("REACH_TLS_KEY"));
  const shown = keyPairSource(named("REACH_TLS_CLIENT_CERT"), named("REACH_TLS_CLIENT_KEY")) ?? served;
  const ca = source("REACH_TLS_CA");
  const [, serverName] = named("REACH_TLS_SERVER_NAME");
  const word = named("REACH_TLS")[1]?.toLowerCase();
  if (word !== undefined && !Object.hasOwn(switches, word)) {
    throw new ReachError("INVALID_ARGUMENT", `REACH_TLS is ${quote(word)}; give "on" or "off"`);
  }
  const on = word === undefined ? Boolean(ca ?? shown ?? serverName) : switches[word];
  return {
    served,
    clientCa: source("REACH_TLS_CLIENT_CA"),
    shown,
    client: () => (on ? new ClientTls({ ca, pair: shown, serverName }) : undefined),
  };
}
