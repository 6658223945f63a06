// Pages of an index in which no two members share a score, so that a score can be a page's token.
import { quote, ReachError } from "@agent-reach/protocol";

/** Members examined for one page, so that no filter makes a page slow. */
export const maxScanned = 2000;
/** Members in one read of the store. */
export const maxRead = 250;

export function stampIn(token: string, listed: string): number {
  if (/^\d{1,16}$/.test(token)) return Number(token);
  throw new ReachError("INVALID_ARGUMENT", `the page ${quote(token)} is not one that a list of ${listed} gave`);
}
