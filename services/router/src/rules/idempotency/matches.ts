// A child whose idempotency key was another task's is never stored, and the key is forgotten long before a parked
// handler may run again. So its parent notes the match, which then lasts exactly as long as it can be asked for.
import { digestOf } from "../../task/digest.ts";
import type { Amendment } from "../../task/event.ts";
import type { TaskRecord } from "../../task/record.ts";

/** They are in the parent's record, which is written whole. */
const maxMatches = 100;

/** Stands for one child's call, so that a replay which asks for anything else under its id finds no match. */
export function callOf({ id, capability }: TaskRecord, idempotencyKey: string, input: string): string {
  return digestOf(id, capability, idempotencyKey, input);
}

export function hasRoomFor({ matches = {} }: TaskRecord, call: string): boolean {
  return !(call in matches) && Object.keys(matches).length < maxMatches;
}

export function noteMatch(call: string, taskId: string): Amendment {
  return {
    type: "amended",
    amend({ record }) {
      if (!hasRoomFor(record, call)) return false;
      record.matches = { ...record.matches, [call]: taskId };
      return true;
    },
  };
}
