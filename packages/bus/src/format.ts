import { createHash } from "node:crypto";
import { checkSize } from "@agent-reach/protocol";
import { type LogName, maxBodyBytes } from "./bus.ts";

/** Of subjects, streams and segment files. */
export const formatVersion = 1;

/** What each kind of log may hold, for all namespaces together. Past it, the oldest entries go. */
export const defaultMaxLogBytes = 256 * 1024 * 1024;

/** Names a log within its kind. Whatever the text, it is short and means nothing in a subject. */
export function logKey({ namespace, topic }: LogName): string {
  return createHash("sha256")
    .update(JSON.stringify([namespace, topic]))
    .digest("base64url");
}

/**
 * Where new storage starts to count: the time in microseconds. No log takes an entry each microsecond,
 * so this is past the positions of any storage that was lost.
 */
export function freshPosition(highestKnown: number): number {
  return Math.max(Date.now() * 1000, highestKnown);
}

export function checkBody(body: string): void {
  checkSize("a message on the bus", body, maxBodyBytes);
}
