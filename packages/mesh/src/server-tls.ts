import { clientPemOf, keyPairSource, Renewable } from "@agent-reach/protocol";

/**
 * PEM, as Node's TLS takes it. Each field follows its file, so a driver that reads them as it dials uses a renewed
 * certificate with no restart.
 */
export interface TlsMaterial {
  /** The authorities to trust, in place of those that Node trusts. */
  readonly ca: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
}

/** Reads and checks `PREFIX_TLS_CA`, `_CERT` and `_KEY`, each a path or the PEM. Undefined if none is set. */
export function readServerTls(
  env: NodeJS.ProcessEnv,
  prefix: "REACH_REDIS" | "REACH_NATS" | "REACH_POSTGRES",
): TlsMaterial | undefined {
  const named = (part: string): [string, string | undefined] => {
    const setting = `${prefix}_TLS_${part}`;
    return [setting, env[setting]?.trim() || undefined];
  };
  const [setting, given] = named("CA");
  const ca = given === undefined ? undefined : { setting, given };
  const pair = keyPairSource(named("CERT"), named("KEY"));
  if (!ca && !pair) return undefined;
  const files = new Renewable((read) => clientPemOf({ ca, pair }, read));
  return {
    get ca() {
      return files.current().ca;
    },
    get cert() {
      return files.current().cert;
    },
    get key() {
      return files.current().key;
    },
  };
}
