import { createHmac, randomUUID } from "node:crypto";
import { checkName, type Principal, ReachError, uuidOf } from "@agent-reach/protocol";
import type { NewEntry } from "@agent-reach/protocol/context";
import { v7 } from "uuid";

/**
 * Anyone can see an id in a chain, so that of an entry with an audience must tell nothing: not its time, as a version 7
 * UUID would, and not whether a guess at its content is right, as a plain hash of a key that follows from that would.
 */
export function idFor({ id, key, visibleTo }: NewEntry, { attempt }: Principal, secret: string): string {
  if (key === "") return id || (visibleTo ? randomUUID() : v7());
  if (id !== "" || !attempt) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      "a key names an entry within the task whose handler writes it, in place of an id; give an id alone, or in a handler a key alone",
    );
  }
  checkName("the entry's key", key);
  // Changing how this is made would make running handlers write their entries twice.
  const bytes = createHmac("sha256", secret).update(`${attempt.taskId}/${key}`).digest();
  return uuidOf(bytes);
}
