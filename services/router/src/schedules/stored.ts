// A schedule in the store: a record, its name in an index, a timer, and the ticket that its next run is stored with.
import type { Listing, Transaction, Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { timerRemoval } from "../task/change.ts";
import type { Timing } from "./due.ts";

/** Its subject is the workflow's name. */
export const scheduleTimer = "schedule";
const scheduleFormat = 1;
/** Twice what a configuration can hold, for the moment in which one set replaces another. */
const maxSchedules = 2000;

export interface Plan extends Timing {
  /** Absent if the expression names no later time. */
  dueAt: number | undefined;
  /** When the latest run was due. */
  lastAt: number | undefined;
}

export interface StoredPlan extends Plan {
  workflow: string;
  version: number;
}

export async function readPlan(reader: Reader, workflow: string): Promise<StoredPlan | undefined> {
  const stored = await reader.record(keys.schedule(workflow));
  if (!stored) return undefined;
  const { v, ...plan } = JSON.parse(stored.value) as Plan & { v: number };
  checkFormat("a schedule", v, scheduleFormat);
  return { ...plan, workflow, version: stored.version };
}

export async function readPlans(reader: Reader): Promise<StoredPlan[]> {
  const listed = await reader.range({ index: keys.schedules, limit: maxSchedules });
  const plans = await Promise.all(listed.map(({ member }) => readPlan(reader, member)));
  return plans.filter((plan) => plan !== undefined);
}

export function ticketOf(workflow: string, dueAt: number): Listing {
  return { index: keys.unstarted, member: `${dueAt}:${workflow}` };
}

export function timerOf(workflow: string): Listing {
  return { index: keys.timers, member: `${scheduleTimer}:${workflow}` };
}

/** Puts `next` in the place of `stored`, or with none removes all trace of it. */
export function replacing(workflow: string, stored: StoredPlan | undefined, next?: Plan, now = 0): Transaction {
  const key = keys.schedule(workflow);
  const writes: Write[] = [timerRemoval(scheduleTimer, workflow)];
  if (stored?.dueAt !== undefined) {
    writes.push({ op: "remove", index: keys.unstarted, members: [ticketOf(workflow, stored.dueAt).member] });
  }
  if (next) {
    const { cron, timeZone, dueAt, lastAt } = next;
    // From the clock, so that a schedule which is removed and comes back has none of its earlier versions.
    const version = Math.max((stored?.version ?? 0) + 1, now);
    writes.push(
      { op: "put", key, version, value: JSON.stringify({ v: scheduleFormat, cron, timeZone, dueAt, lastAt }) },
      { op: "add", index: keys.schedules, member: workflow, score: 0 },
    );
    if (dueAt !== undefined) {
      for (const listing of [timerOf(workflow), ticketOf(workflow, dueAt)])
        writes.push({ op: "add", ...listing, score: dueAt });
    }
  } else {
    writes.push({ op: "delete", keys: [key] }, { op: "remove", index: keys.schedules, members: [workflow] });
  }
  return { guards: [{ on: "version", key, version: stored?.version ?? 0 }], writes };
}

export function sameTiming(a: Timing, b: Timing): boolean {
  return a.cron === b.cron && a.timeZone === b.timeZone;
}
