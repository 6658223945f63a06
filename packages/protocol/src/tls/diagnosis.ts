// What OpenSSL and grpc-js say of a failed handshake, in words that name the setting to change.
import type { TlsOptions } from "./client.ts";

export interface TlsFault {
  /** Follows the peer's name. */
  fault: string;
  nextStep: string;
}

const giveCertificate = "set REACH_TLS_CLIENT_CERT and REACH_TLS_CLIENT_KEY, or tls.cert and tls.key";
/** Only while connecting: a connection that was in use and broke is reported otherwise. */
const hungUp =
  /^No connection established.*(Failed to connect|Protocol error|ECONNRESET|EPIPE|socket hang up|closed before|socket disconnected)/s;

/** `tls` is undefined for a client that has none. */
export function tlsFaultOf(details: string, tls: TlsOptions | undefined): TlsFault | undefined {
  if (!tls) {
    if (!hungUp.test(details)) return undefined;
    return {
      fault: "hung up before it answered",
      nextStep: "if it uses TLS, set REACH_TLS_CA or REACH_TLS=on, or the option tls",
    };
  }
  if (/wrong version number|packet length too long/.test(details)) {
    return { fault: "does not use TLS", nextStep: "set REACH_TLS=off here, or REACH_TLS_CERT and REACH_TLS_KEY there" };
  }
  if (
    /self.signed certificate|unable to (verify the first|get (local )?issuer) certificate|certificate signature failure/.test(
      details,
    )
  ) {
    const nextStep = "set REACH_TLS_CA, or tls.ca, to the certificate of the authority that signed it";
    return { fault: "has a certificate from an authority that is not trusted here", nextStep };
  }
  const mismatch = /does not match certificate's altnames: (.*?)\.? *(Resolution note.*)?$/s.exec(details)?.[1];
  if (mismatch) {
    const nextStep = "call it by a name that it has, or give that as REACH_TLS_SERVER_NAME, or tls.serverName";
    return { fault: `has a certificate for another name (${mismatch})`, nextStep };
  }
  const untimely = /certificate (has expired|is not yet valid)/.exec(details)?.[1];
  if (untimely)
    return { fault: `has a certificate that ${untimely}`, nextStep: "renew it, or correct this machine's clock" };
  if (/alert (certificate required|handshake failure)/.test(details) && !tls.cert) {
    return { fault: "asks for a client certificate", nextStep: giveCertificate };
  }
  if (!hungUp.test(details) && !/alert/.test(details)) return undefined;
  // Node's servers give no reason when they refuse a certificate.
  const nextStep = tls.cert
    ? "if it asks for a client certificate, give one that its REACH_TLS_CLIENT_CA signed for client authentication"
    : `if it asks for a client certificate, ${giveCertificate}`;
  return { fault: "hung up during the TLS handshake", nextStep };
}
