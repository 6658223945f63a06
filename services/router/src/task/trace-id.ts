// Most traces have the digits of their root's UUID. Time-ordered ids then keep history's index of traces cheap to add
// to, and that root and its tree need no index by trace.
import { createHash } from "node:crypto";

const uuidLength = 36;
const hyphen = 0x2d;

/** For a task that starts a trace. */
export function traceIdOf(id: string): string {
  const digits = usualTraceOf(id);
  return id.length === uuidLength && /^(?!0{32})[0-9a-f]{32}$/.test(digits)
    ? digits
    : createHash("sha256").update(id).digest("hex").slice(0, 32);
}

export function usualTraceOf(rootId: string): string {
  return rootId.replaceAll("-", "");
}

export function usualRootOf(traceId: string): string {
  return `${traceId.slice(0, 8)}-${traceId.slice(8, 12)}-${traceId.slice(12, 16)}-${traceId.slice(16, 20)}-${traceId.slice(20)}`;
}

/** Whether `id` is `usualRootOf(traceId)`. It is asked four times of each task, so it builds no string. */
export function isUsualRoot(id: string, traceId: string): boolean {
  if (id.length !== uuidLength || traceId.length !== uuidLength - 4) return false;
  for (let at = 0, digit = 0; at < uuidLength; at++) {
    const isGap = at === 8 || at === 13 || at === 18 || at === 23;
    if (id.charCodeAt(at) !== (isGap ? hyphen : traceId.charCodeAt(digit++))) return false;
  }
  return true;
}
