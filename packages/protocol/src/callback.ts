// A callback's URL, which the bridge writes and the gateway reads.
import { randomBytes } from "node:crypto";

export interface CallbackTicket {
  namespace: string;
  /** Of the `reach.callback` child that waits. */
  id: string;
  secret: string;
}

export const callbacksPath = "/v1/callbacks";

/** Lets a secret be found wherever a target repeats it: no escaping of JSON or of a URL alters any of its characters. */
const secretPrefix = "reachcb_";
const anySecret = new RegExp(`${secretPrefix}[\\w-]+`, "g");
const ticketForm = new RegExp(`^([\\w-]{1,342})\\.([0-9a-f-]{36})\\.(${secretPrefix}[\\w-]{43})$`);

export function newCallbackSecret(): string {
  return secretPrefix + randomBytes(32).toString("base64url");
}

export function withoutCallbackSecrets(text: string): string {
  return text.replace(anySecret, "[redacted]");
}

export function callbackUrlOf(gatewayUrl: string, { namespace, id, secret }: CallbackTicket): string {
  return `${gatewayUrl}${callbacksPath}/${Buffer.from(namespace).toString("base64url")}.${id}.${secret}`;
}

/** Reads the last segment of such a URL. */
export function parseCallbackTicket(segment: string): CallbackTicket | undefined {
  const [, namespace, id, secret] = ticketForm.exec(segment) ?? [];
  if (!(namespace && id && secret)) return undefined;
  return { namespace: Buffer.from(namespace, "base64url").toString(), id, secret };
}
