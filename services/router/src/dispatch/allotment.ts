// Shares out the tasks of one queue among the instances here, for one turn.
import type { Chooser } from "../routing/chooser.ts";
import { type Contest, type Entry, patienceFor } from "../routing/contest.ts";
import { decidedFor, standingsOf } from "../routing/standings.ts";
import type { Scope } from "../scope.ts";
import { withChoice } from "../task/record.ts";
import { isEligible } from "./choose.ts";
import { isOpen } from "./crew.ts";
import { type HeadWait, type HeadWatch, lookAgainMs } from "./head-watch.ts";
import type { Holds, Queue, Taker } from "./takers.ts";

/** How many tasks each is to take. Their slots are reserved. */
export type Allotment = Map<Taker, number>;

/** Of the candidates, how many a task's record names. */
const maxRecorded = 6;

export function allotPlainly({ takers, crew }: Queue, wanted: number, scope: Scope): Allotment {
  const counts: Allotment = new Map();
  for (let asked = 0; asked < wanted; ) {
    const best = crew.choose(scope);
    if (!best) break;
    const { load } = best;
    const count = takers.length > 1 ? 1 : Math.min(wanted - asked, load.concurrency - load.active);
    counts.set(best, (counts.get(best) ?? 0) + count);
    load.reserved += count;
    asked += count;
  }
  return counts;
}

/** It also notes in the queue which takers may not have what is left, and has it looked at again when one may. */
export function allotByContest(
  queue: Queue,
  takers: readonly Taker[],
  wanted: number,
  { scope, chooser, heads }: { scope: Scope; chooser: Chooser; heads: HeadWatch },
): Allotment {
  const staying = takers.filter(({ load }) => !load.registration.draining);
  const contest = chooser.contest(queue.demand, queue.id, staying);
  const own = new Map(staying.map((taker, index) => [contest.entries[index] as Entry, taker]));
  const open = [...own].filter(([, taker]) => isOpen(taker) && isEligible(taker, scope)).map(([entry]) => entry);
  const wait = heads.waitOf(queue);
  let standings: ReturnType<typeof standingsOf> | undefined;
  for (let asked = 0; asked < wanted; asked++) {
    const best = chooser.pick(contest, open, "take", wait.leastMs);
    if (!best) break;
    if (contest.entries.length > 1) standings ??= standingsOf(contest, maxRecorded);
    (own.get(best) as Taker).load.reserved++;
  }
  const counts: Allotment = new Map();
  for (const [entry, taker] of own) {
    if (entry.picks === 0) continue;
    const holder = standings ? withChoice(taker.holder, decidedFor(standings, contest, entry)) : taker.holder;
    counts.set({ ...taker, holder }, entry.picks);
  }
  queue.held = holdsIn(contest, own, wait);
  return counts;
}

function holdsIn(contest: Contest, own: Map<Entry, Taker>, { leastMs, mostMs }: HeadWait): Holds {
  const holds: Holds = { takers: new Set(), tooBusy: [], forMs: Number.POSITIVE_INFINITY };
  for (const [entry, taker] of own) {
    if (taker.load.active > 0 && contest.stillAdmits?.(entry.contestant) === false) {
      holds.takers.add(taker);
      holds.tooBusy.push(taker.load);
    } else if (contest.readyIn(entry, leastMs) > 0) {
      holds.takers.add(taker);
      holds.forMs = Math.min(holds.forMs, contest.readyIn(entry, mostMs));
    } else if (patienceFor(entry) > 0) {
      // It may take for as long as the wait is known, and its slot may be long in coming.
      holds.forMs = Math.min(holds.forMs, lookAgainMs);
    }
  }
  return holds;
}
