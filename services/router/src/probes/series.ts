// The rounds of one probe for one version of an agent. In the store it is a record, its id in an index, a timer, and
// the ticket that its next round's task is stored with.
import type { Listing, Transaction, Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { timerRemoval } from "../task/change.ts";
import { derivedId } from "../task/digest.ts";

/** Its subject is the series' id. */
export const probeTimer = "probe";
const format = 1;

export interface Series {
  probe: string;
  capability: string;
  agent: string;
  agentVersion: string;
  /** What `termsOf` gave when its times were set. */
  terms: string;
  /** Absent while the version has no live instance. */
  dueAt: number | undefined;
  /** When the latest round that has a task was due. */
  startedAt?: number | undefined;
  /** It is here before the registry has it, so whatever the registry may have can be withdrawn. */
  result?: { dueAt: number; passed: boolean; regressed: boolean; expiresAt: number } | undefined;
}

export interface StoredSeries {
  series: Series;
  version: number;
}

export async function readSeries(reader: Reader, id: string): Promise<StoredSeries | undefined> {
  const stored = await reader.record(keys.probe(id));
  if (!stored) return undefined;
  const { v, ...series } = JSON.parse(stored.value) as Series & { v: number };
  checkFormat("a probe's rounds", v, format);
  return { series, version: stored.version };
}

/** Every replica comes to the same id. Ids are for one namespace, but the trace's, which comes of it, is not. */
export function taskIdOf(namespace: string, id: string, dueAt: number): string {
  return derivedId(probeTimer, namespace, id, String(dueAt));
}

export function ticketOf(id: string, dueAt: number): Listing {
  return { index: keys.unprobed, member: `${dueAt}:${id}` };
}

export function timerOf(id: string): Listing {
  return { index: keys.timers, member: `${probeTimer}:${id}` };
}

/** Puts `next` in the place of `stored`. Its timer is left alone unless it is given a time. */
export function replacing(
  id: string,
  stored: StoredSeries | undefined,
  next: Series,
  { now, wakeAt }: { now: number; wakeAt?: number | undefined },
): Transaction {
  const key = keys.probe(id);
  // From the clock, so that a series which is removed and comes back has none of its earlier versions.
  const version = Math.max((stored?.version ?? 0) + 1, now);
  const writes: Write[] = [
    { op: "put", key, version, value: JSON.stringify({ v: format, ...next }) },
    { op: "add", index: keys.probes, member: id, score: 0 },
  ];
  if (wakeAt !== undefined) writes.push({ op: "add", ...timerOf(id), score: wakeAt });
  // A ticket that has been used must not come back.
  if (next.dueAt !== stored?.series.dueAt) {
    writes.push(...ticketRemoval(id, stored));
    if (next.dueAt !== undefined) writes.push({ op: "add", ...ticketOf(id, next.dueAt), score: next.dueAt });
  }
  return { guards: [{ on: "version", key, version: stored?.version ?? 0 }], writes };
}

export function removal(id: string, stored: StoredSeries | undefined): Transaction {
  const key = keys.probe(id);
  return {
    guards: [{ on: "version", key, version: stored?.version ?? 0 }],
    writes: [
      { op: "delete", keys: [key] },
      { op: "remove", index: keys.probes, members: [id] },
      timerRemoval(probeTimer, id),
      ...ticketRemoval(id, stored),
    ],
  };
}

function ticketRemoval(id: string, stored: StoredSeries | undefined): Write[] {
  const dueAt = stored?.series.dueAt;
  return dueAt === undefined ? [] : [{ op: "remove", index: keys.unprobed, members: [ticketOf(id, dueAt).member] }];
}
