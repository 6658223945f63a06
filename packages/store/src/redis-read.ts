import { claimsKey, parseClaim, parseRecord, type ScriptCall, userKey } from "./redis-layout.ts";
import type { Member, Query, Range, Snapshot } from "./store.ts";

export type ReadReply = [
  now: number,
  records: (string | null)[],
  claims: (string | null)[],
  sizes: number[],
  /** To the ranges, then the scores, then the ranks. */
  replies: (string[] | string | number | null)[],
];

export function encodeRead(prefix: string, query: Query): ScriptCall {
  const { records = [], claims = [], sizes = [], ranges = [], scores = [], ranks = [] } = query;
  const keys = [claimsKey(prefix)];
  for (const key of records) keys.push(userKey(prefix, key));
  for (const index of sizes) keys.push(userKey(prefix, index));
  for (const { index } of [...ranges, ...scores, ...ranks]) keys.push(userKey(prefix, index));
  const commands = [
    ...ranges.map(zrangeOf),
    ...scores.map(({ member }) => ["ZSCORE", member]),
    ...ranks.map(({ member }) => ["ZRANK", member]),
  ];
  return { keys, args: [`${records.length}`, `${sizes.length}`, JSON.stringify(claims), JSON.stringify(commands)] };
}

function zrangeOf({ min = -Infinity, max = Infinity, reverse, offset = 0, limit }: Range): string[] {
  const bounds = reverse ? [`${max}`, `${min}`, "REV"] : [`${min}`, `${max}`];
  return [
    "ZRANGE",
    ...bounds,
    "BYSCORE",
    "LIMIT",
    `${offset}`,
    `${Math.min(limit, Number.MAX_SAFE_INTEGER)}`,
    "WITHSCORES",
  ];
}

export function decodeRead(
  [, records, claims, sizes, replies]: ReadReply,
  { ranges = [], scores = [] }: Query,
): Snapshot {
  const numbers = replies.slice(ranges.length).map((reply) => (reply === null ? undefined : Number(reply)));
  return {
    records: records.map((text) => (text === null ? undefined : parseRecord(text))),
    claims: claims.map((text) => (text === null ? undefined : parseClaim(text))),
    sizes,
    ranges: (replies.slice(0, ranges.length) as string[][]).map(membersOf),
    scores: numbers.slice(0, scores.length),
    ranks: numbers.slice(scores.length),
  };
}

function membersOf(flat: string[]): Member[] {
  const members: Member[] = [];
  for (let i = 0; i < flat.length; i += 2) members.push({ member: flat[i] as string, score: Number(flat[i + 1]) });
  return members;
}
