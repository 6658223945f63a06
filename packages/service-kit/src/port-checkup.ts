import { levelCodes, type Observation, type ResponseInit } from "@agent-reach/protocol";
import { CheckupService } from "@agent-reach/protocol/checkup";
import type { ServerTls } from "./server-tls.ts";
import { type Call, type Route, route } from "./service.ts";

export interface Port {
  /** It listens beyond loopback. */
  exposed: boolean;
  authenticates: boolean;
  tls: ServerTls | undefined;
}

type Examine = (request: unknown, call: Call) => Promise<ResponseInit<typeof CheckupService.method.examine>>;

export const clearText = "tokens and payloads cross the network in the clear";
export const turnTlsOn = "set REACH_TLS_CERT and REACH_TLS_KEY, unless a proxy or the network encrypts for it";

/** Adds what protects its port to a service's answer to "reach doctor". With no subject, a finding is of the service. */
export function withPortCheckup(own: Route, port: Port): Route {
  if (own.service !== CheckupService) return own;
  return route(CheckupService, {
    async examine(request, call) {
      const { service, version, findings = [] } = await (own.handlers.examine as Examine)(request, call);
      const ofPort = [ofAuthentication(port), ofTls(port)].map((one) => ({ ...one, level: levelCodes[one.level] }));
      return { service, version, findings: [...ofPort, ...findings] };
    },
  });
}

function ofAuthentication({ exposed, authenticates }: Port): Observation {
  const check = "authentication";
  if (authenticates) return { level: "ok", check, message: "authentication is on" };
  if (!exposed) return { level: "ok", check, message: "authentication is off, and it listens on loopback only" };
  const message = "authentication is off, and it listens beyond loopback";
  return { level: "warning", check, message, nextStep: "set REACH_ADMIN_TOKEN for every service" };
}

function ofTls({ exposed, tls }: Port): Observation {
  const check = "tls";
  if (!tls && !exposed) return { level: "ok", check, message: "TLS is off, and it listens on loopback only" };
  if (!tls) return { level: "warning", check, message: `TLS is off, so ${clearText}`, nextStep: turnTlsOn };
  const until = new Date(tls.material.leaf.validTo).toISOString();
  const message = `${tls.mutual ? "mutual TLS" : "TLS"} is on, with a certificate that holds until ${until}`;
  return tls.fault
    ? { level: "warning", check, message: `${message}; its files have changed and are not in use`, nextStep: tls.fault }
    : { level: "ok", check, message };
}
