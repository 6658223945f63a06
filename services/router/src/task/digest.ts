import { createHash } from "node:crypto";

/** 32 characters that are safe in a key, and as a task's id. */
export function digestOf(...parts: string[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex").slice(0, 32);
}
