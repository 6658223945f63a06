import { quote, ReachError } from "@agent-reach/protocol";
import type { Member, Range } from "@agent-reach/store";
import type { Reader } from "../ledger/reader.ts";

export interface Cursor {
  /** The last member that has been dealt with. */
  after?: Member | undefined;
  /** When the first page was read. */
  since?: number | undefined;
}

export interface Page {
  members: Member[];
  more: boolean;
}

export function formatToken({ after, since }: Cursor): string {
  return Buffer.from(JSON.stringify([after?.score ?? null, after?.member ?? "", since ?? 0])).toString("base64url");
}

export function parseToken(token: string): Cursor {
  if (token === "") return {};
  try {
    const [score, member, since] = JSON.parse(Buffer.from(token, "base64url").toString());
    if ((score === null || Number.isSafeInteger(score)) && typeof member === "string" && Number.isSafeInteger(since)) {
      return { after: score === null ? undefined : { score, member }, since };
    }
  } catch {
    // Refused below, as any other that is malformed.
  }
  throw new ReachError(
    "INVALID_ARGUMENT",
    `the page token ${quote(token)} is not one that was given; pass it unchanged`,
  );
}

/** The token of the page after the first `count` members of this one; empty if there is none. */
export function tokenAfter({ members, more }: Page, count = members.length, since?: number): string {
  return more || count < members.length ? formatToken({ after: members[count - 1], since }) : "";
}

/** The next members of several indexes, as if they were one. Members may come and go between pages. */
export async function readPage(
  reader: Reader,
  indexes: readonly string[],
  { after, limit, reverse = false }: { after: Member | undefined; limit: number; reverse?: boolean },
): Promise<Page> {
  const compare = (a: Member, b: Member): number =>
    (reverse ? -1 : 1) * (a.score - b.score || Buffer.compare(Buffer.from(a.member), Buffer.from(b.member)));
  const beyond = after && (reverse ? { max: after.score - 1 } : { min: after.score + 1 });
  const { ranges } = await reader.read({
    ranges: indexes.flatMap((index): Range[] => [
      { index, reverse, limit: limit + 1, ...beyond },
      // Scores are times, which only a few members can share.
      ...(after ? [{ index, min: after.score, max: after.score, limit: 2 ** 31 - 1 }] : []),
    ]),
  });
  const members = ranges.flat().filter((member) => !after || compare(after, member) < 0);
  return { members: members.sort(compare).slice(0, limit), more: members.length > limit };
}
