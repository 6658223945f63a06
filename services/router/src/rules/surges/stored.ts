import type { Transaction, Versioned } from "@agent-reach/store";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Surge } from "./held-callers.ts";
import type { Profile } from "./learning.ts";

/** What the store keeps of one caller's use of one capability. */
export interface Rate {
  /** A profile that was learned under another setting means nothing. */
  windowMs: number;
  profile: Profile;
  /** The latest of which an alert has told, until it is released. */
  surge?: Surge | undefined;
}

const format = 1;
/** Long enough for a caller that comes once a month. */
const keptMs = 45 * 24 * 60 * 60_000;

export function parseRate(stored: Versioned | undefined, windowMs: number): Rate | undefined {
  if (!stored) return undefined;
  const { v, ...rate } = JSON.parse(stored.value) as Rate & { v: number };
  checkFormat("a caller's rate", v, format);
  return rate.windowMs === windowMs ? rate : undefined;
}

export function rateReplacement(name: string, stored: Versioned | undefined, rate: Rate): Transaction {
  const [key, version] = [keys.rate(name), stored?.version ?? 0];
  return {
    guards: [{ on: "version", key, version }],
    writes: [{ op: "put", key, version: version + 1, value: JSON.stringify({ v: format, ...rate }), ttlMs: keptMs }],
  };
}

export function together(transactions: readonly Transaction[]): Transaction {
  return { guards: transactions.flatMap(({ guards }) => guards), writes: transactions.flatMap(({ writes }) => writes) };
}
