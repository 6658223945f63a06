// How one server is dialled, and what to change when that fails.
import { isIP } from "node:net";
import { type ConnectionOptions, checkServerIdentity } from "node:tls";
import type { Address, Login, RedisMode, RedisTarget } from "./redis-url.ts";

export interface Endpoint {
  address: Address;
  /** What must answer there. */
  mode: RedisMode;
  login: Login;
  db: number;
  tls: RedisTarget["tls"];
}

/** ioredis copies these at each dial, so a renewed certificate is used from the next one. */
export function tlsOptionsOf({ address, tls }: Endpoint): ConnectionOptions | undefined {
  if (!tls) return undefined;
  const { certificates, serverName = address.host } = tls;
  return {
    get ca() {
      return certificates?.ca;
    },
    get cert() {
      return certificates?.cert;
    },
    get key() {
      return certificates?.key;
    },
    // Whatever is given is trusted, be it a root, an intermediate or the server's own certificate.
    allowPartialTrustChain: certificates?.ca !== undefined,
    // TLS forbids announcing an IP address.
    servername: isIP(serverName) ? undefined : serverName,
    checkServerIdentity: (_, certificate) => checkServerIdentity(serverName, certificate),
  };
}

/** The next step, given what Redis or the network said of a connection that could not be made. */
export function adviceOn(cause: string, { mode, tls }: Endpoint): string {
  if (/^(WRONGPASS|NOAUTH)/.test(cause)) {
    return mode === "sentinel"
      ? "give the Sentinels' own password as REACH_REDIS_SENTINEL_PASSWORD, and any user as REACH_REDIS_SENTINEL_USERNAME"
      : "check the user and the password in REACH_REDIS_URL, or REACH_REDIS_USERNAME and REACH_REDIS_PASSWORD";
  }
  const check = "check it and REACH_REDIS_URL";
  const hungUp = /ECONNRESET|EPIPE|socket disconnected/.test(cause);
  if (!tls) return hungUp ? `${check}, which must begin with "rediss" if it uses TLS` : check;
  if (/self.signed|unable to (verify|get)|signature failure/.test(cause)) {
    return "set REACH_REDIS_TLS_CA to the certificate of the authority that signed its own";
  }
  if (cause.includes("altnames")) return "set REACH_REDIS_TLS_SERVER_NAME to a name that its certificate has";
  const showCertificate = "set REACH_REDIS_TLS_CERT and REACH_REDIS_TLS_KEY to a certificate that it trusts";
  if (cause.includes("alert")) return showCertificate;
  if (/wrong version|packet length|ETIMEDOUT/.test(cause)) return `${check}, and that this port uses TLS`;
  return hungUp ? `${check}; if it asks for one, ${showCertificate}` : check;
}
