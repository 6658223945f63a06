// An `eventsUrl` holds its caller, sealed with a key that every replica has and bound to one task. The routers are shown
// that caller's own token, so the URL ends when the token does, and no store has to know of it.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import { ReachError } from "@agent-reach/protocol";
import type { Caller } from "../../callers/caller.ts";
import type { ApiRequest } from "../operation.ts";

export interface Ticket extends Caller {
  expiresAt: number;
}

const ticketFormat = 1;
const cipher = "aes-256-gcm";
const saltBytes = 16;
const tagBytes = 16;
/** Each ticket has a key of its own, so the nonce need not vary. */
const nonce = Buffer.alloc(12);
/** Where authentication is off there is no secret, and nothing to keep. */
const noKey = "";

function keyOf(serviceKey: string, taskId: string, salt: Buffer): Buffer {
  return createHmac("sha256", serviceKey).update(`agent-reach events ${ticketFormat} ${taskId} `).update(salt).digest();
}

export function seal([key = noKey]: readonly string[], taskId: string, ticket: Ticket): string {
  const salt = randomBytes(saltBytes);
  const sealer = createCipheriv(cipher, keyOf(key, taskId, salt), nonce);
  const text = JSON.stringify(key === noKey ? { ...ticket, token: undefined } : ticket);
  const sealed = Buffer.concat([sealer.update(text), sealer.final()]);
  return Buffer.concat([salt, sealer.getAuthTag(), sealed]).toString("base64url");
}

export function unseal(keys: readonly string[], taskId: string, given: string): Ticket {
  const bytes = Buffer.from(given, "base64url");
  for (const key of keys.length > 0 ? keys : [noKey]) {
    const ticket = open(keyOf(key, taskId, bytes.subarray(0, saltBytes)), bytes.subarray(saltBytes));
    if (!ticket) continue;
    if (ticket.expiresAt <= Date.now()) throw expired();
    return ticket;
  }
  throw new ReachError("UNAUTHENTICATED", "the ticket is not for this task; use the eventsUrl exactly as it was given");
}

function open(key: Buffer, bytes: Buffer): Ticket | undefined {
  try {
    const opener = createDecipheriv(cipher, key, nonce, { authTagLength: tagBytes }).setAuthTag(
      bytes.subarray(0, tagBytes),
    );
    return JSON.parse(Buffer.concat([opener.update(bytes.subarray(tagBytes)), opener.final()]).toString());
  } catch {
    return undefined;
  }
}

export function expired(): ReachError {
  return new ReachError("UNAUTHENTICATED", "this eventsUrl has expired; reading the task with a token gives a new one");
}

export function eventsUrlOf({ context, parts, caller }: ApiRequest, taskId: string): string {
  const ticket = seal(parts.keys, taskId, { ...caller, expiresAt: Date.now() + parts.limits.eventsUrlMs });
  return `${parts.baseUrlOf(context)}/v1/tasks/${taskId}/events?ticket=${ticket}`;
}
