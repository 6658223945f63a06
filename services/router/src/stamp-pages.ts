// Pages of an index in which no two members share a score, so that a score can be a page's token.
import { quote, ReachError } from "@agent-reach/protocol";

const defaultLimit = 50;
const maxLimit = 1000;
/** Members examined for one page, so that no filter makes a page slow. */
export const maxScanned = 2000;
/** Members in one read of the store. */
export const maxRead = 250;

/** 0 asks for the default. */
export function pageLimitOf(asked: number): number {
  if (asked <= maxLimit) return asked || defaultLimit;
  throw new ReachError("TOO_LARGE", `the limit is ${asked}, and a page holds at most ${maxLimit}`);
}

export function stampIn(token: string, listed: string): number {
  if (/^\d{1,16}$/.test(token)) return Number(token);
  throw new ReachError("INVALID_ARGUMENT", `the page ${quote(token)} is not one that a list of ${listed} gave`);
}
