import { createHash } from "node:crypto";

/** 32 characters that are safe in a key, and as a task's id. */
export function digestOf(...parts: string[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex").slice(0, 32);
}

/** No token may submit an id that begins so, since it could take that of a task which the router is yet to start. */
export const derivedIdPrefix = "reach-";

/** An id that every replica comes to. */
export function derivedId(...parts: string[]): string {
  return derivedIdPrefix + digestOf(...parts);
}
