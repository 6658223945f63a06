import { messageOf, ReachError } from "./errors.ts";
import type { Payload } from "./gen/agentreach/task/v1/task_pb.ts";
import { jsonFaultIn } from "./json-syntax.ts";
import { frameBytes, maxJsonDepth } from "./limits.ts";

/** The reason for which a value that is not JSON is refused. */
export type Malformed = "INVALID_INPUT" | "INVALID_OUTPUT" | "INVALID_ARGUMENT";

export function toPayload(json: string): { body: { case: "json"; value: string } } {
  return { body: { case: "json", value: json } };
}

/** For what must be inline. `what` names it in the error for one that is not. */
export function jsonOf(payload: Payload | undefined, what: string = "the value"): string {
  if (payload === undefined) return "null";
  if (payload.body.case === "blob" || payload.attachments?.length) {
    const advice = "write it to a context entry, and send that entry's id";
    throw new ReachError("INVALID_ARGUMENT", `${what} names a blob, and can only be inline JSON; ${advice}`);
  }
  return payload.body.value ?? "null";
}

export function checkSize(
  what: string,
  json: string,
  maxBytes: number,
  nextStep: string = "send it in smaller parts",
): void {
  // A UTF-16 unit is at most three bytes, so short text needs no count.
  if (json.length * 3 <= maxBytes) return;
  const bytes = Buffer.byteLength(json);
  if (bytes > maxBytes) {
    throw new ReachError("TOO_LARGE", `${what} is ${bytes} bytes, and the limit is ${maxBytes}; ${nextStep}`);
  }
}

export function nestsTooDeep(what: string): ReachError {
  return new ReachError("TOO_LARGE", `${what} nests deeper than the limit of ${maxJsonDepth} levels; flatten it`);
}

function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((member) => nestsDeeperThan(member, depth - 1));
}

/** As `parsePayload`, for text that may be longer than a frame: that is checked in no more memory than it has. */
export function checkJson(what: string, json: string, maxBytes: number, malformed: Malformed): void {
  if (json.length <= frameBytes) return void parsePayload(what, json, maxBytes, malformed);
  checkSize(what, json, maxBytes);
  const fault = jsonFaultIn(json);
  if (fault === undefined) return;
  if (fault === "too deep") throw nestsTooDeep(what);
  const found = fault.position < json.length ? JSON.stringify(json[fault.position]) : "end";
  throw new ReachError(malformed, `${what} is not JSON: unexpected ${found} at position ${fault.position}`);
}

/** Checks the size, syntax and depth of JSON text. The value is for checks alone: the text is what travels. */
export function parsePayload(what: string, json: string, maxBytes: number, malformed: Malformed): unknown {
  checkSize(what, json, maxBytes);
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw new ReachError(malformed, `${what} is not JSON: ${messageOf(error)}`);
  }
  if (json.length > 2 * maxJsonDepth && nestsDeeperThan(value, maxJsonDepth)) throw nestsTooDeep(what);
  return value;
}
