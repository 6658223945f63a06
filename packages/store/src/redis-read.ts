import { claimsKey, parseClaim, parseRecord, type ScriptCall, userKey } from "./redis-layout.ts";
import type { Member, Query, Range, Snapshot } from "./store.ts";

export type ReadReply = [
  now: number,
  records: (string | null)[],
  claims: (string | null)[],
  sizes: number[],
  ranges: string[][],
];

export function encodeRead(prefix: string, { records = [], claims = [], sizes = [], ranges = [] }: Query): ScriptCall {
  const keys = [claimsKey(prefix)];
  for (const key of records) keys.push(userKey(prefix, key));
  for (const index of sizes) keys.push(userKey(prefix, index));
  for (const { index } of ranges) keys.push(userKey(prefix, index));
  const args = [`${records.length}`, `${sizes.length}`, JSON.stringify(claims), JSON.stringify(ranges.map(zrangeOf))];
  return { keys, args };
}

function zrangeOf({ min = -Infinity, max = Infinity, reverse, offset = 0, limit }: Range): string[] {
  const bounds = reverse ? [`${max}`, `${min}`, "REV"] : [`${min}`, `${max}`];
  return [...bounds, "BYSCORE", "LIMIT", `${offset}`, `${Math.min(limit, Number.MAX_SAFE_INTEGER)}`, "WITHSCORES"];
}

export function decodeRead([, records, claims, sizes, ranges]: ReadReply): Snapshot {
  return {
    records: records.map((text) => (text === null ? undefined : parseRecord(text))),
    claims: claims.map((text) => (text === null ? undefined : parseClaim(text))),
    sizes,
    ranges: ranges.map(membersOf),
  };
}

function membersOf(flat: string[]): Member[] {
  const members: Member[] = [];
  for (let i = 0; i < flat.length; i += 2) members.push({ member: flat[i] as string, score: Number(flat[i + 1]) });
  return members;
}
