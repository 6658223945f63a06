import type { X509Certificate } from "node:crypto";
import { ClientTls, readTlsSettings } from "@agent-reach/protocol";
import { type Log, ServerTls } from "@agent-reach/service-kit";

/** Each is undefined where there is no TLS. */
export interface Tls {
  server: ServerTls | undefined;
  /** For calls to other processes. */
  client: ClientTls | undefined;
  /** For calls to this process's own port. It trusts that port's certificate, whoever signed it and for whatever name. */
  own: ClientTls | undefined;
}

export function readTls(env: NodeJS.ProcessEnv, log: Log): Tls {
  const settings = readTlsSettings(env);
  const server = ServerTls.of(settings, log);
  const own =
    server &&
    new ClientTls({ ca: settings.served?.cert, pair: settings.shown, serverName: nameIn(server.material.leaf) });
  return { server, client: settings.client(), own };
}

/** One of the names that it is good for. */
function nameIn({ subjectAltName = "", subject = "" }: X509Certificate): string | undefined {
  const name = /(?:^|, )(?:DNS|IP Address):([\w.:*-]+)/.exec(subjectAltName) ?? /^CN=([\w.*-]+)$/m.exec(subject);
  return name?.[1]?.replace("*", "any");
}
