import { ReachError } from "@agent-reach/protocol";

const defaultLimit = 50;
const maxLimit = 1000;

/** How many entries a page of a listing holds. 0 asks for the default. */
export function pageLimitOf(asked: number): number {
  if (asked <= maxLimit) return asked || defaultLimit;
  throw new ReachError("TOO_LARGE", `the limit is ${asked}, and a page holds at most ${maxLimit}`);
}
