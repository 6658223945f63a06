import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import type { Cursors } from "./walk.ts";

export interface DutyParts {
  scope: Scope;
  reader: Reader;
  committer: Committer;
}

interface Stored {
  v: number;
  dueAt: number;
  cursors: Cursors;
}

const format = 1;
/** A namespace that nobody uses any more is rid of the record after this many turns. */
const keptTurns = 10;

/**
 * Runs a round every `periodMs`, on whichever replica asks first. A round changes its cursors in place, and the next
 * goes on from there. One that outlasts its turn, or whose replica dies, is overtaken, so rounds must be safe to overlap.
 */
export function startDuty(
  { scope, reader, committer }: DutyParts,
  { name, periodMs }: { name: string; periodMs: number },
  round: (cursors: Cursors) => Promise<void>,
): void {
  const { store, limits, loops } = scope;
  const key = keys.duty(name);
  const turnMs = Math.max(periodMs, limits.requestTimeoutMs);

  /** Gives the new version, or undefined if another replica came first. It rises even if the record has expired. */
  async function put(before: number, dueAt: number, cursors: Cursors): Promise<number | undefined> {
    const version = Math.max(before + 1, store.now());
    const value = JSON.stringify({ v: format, dueAt, cursors } satisfies Stored);
    const { applied } = await committer.commit({
      guards: [{ on: "version", key, version: before }],
      writes: [{ op: "put", key, version, value, ttlMs: keptTurns * turnMs }],
    });
    return applied ? version : undefined;
  }

  loops.every(name, Math.ceil(periodMs / 4), async () => {
    const stored = await reader.record(key);
    const now = store.now();
    if (!stored) return void (await put(0, now + periodMs, {}));
    const { v, dueAt, cursors } = JSON.parse(stored.value) as Stored;
    checkFormat(`the record of ${name}`, v, format);
    // One that is further off was set under a longer period.
    if (dueAt > now && dueAt <= now + 2 * turnMs) return;
    const version = await put(stored.version, now + turnMs, cursors);
    if (version === undefined) return;
    try {
      await round(cursors);
    } finally {
      await put(version, now + periodMs, cursors);
    }
  });
}
