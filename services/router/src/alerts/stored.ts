// A capability's watches, in one record that exists while it has any.
import { quote } from "@agent-reach/protocol";
import type { Transaction, Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { digestOf } from "../task/digest.ts";
import type { OpenAlert, Watches } from "./judge.ts";

export interface Stored {
  version: number;
  watches: Watches;
}

export const unwatched: Stored = { version: 0, watches: {} };

const format = 1;
const maxWatched = 100_000;

export function alertIdOf(namespace: string, capability: string, kind: string, { firedAt }: OpenAlert): string {
  return digestOf(namespace, capability, kind, String(firedAt));
}

/** By capability. */
export async function readWatches(reader: Reader): Promise<Map<string, Stored>> {
  const listed = await reader.range({ index: keys.watched, limit: maxWatched });
  const reading = listed.map(async ({ member: capability }): Promise<[string, Stored]> => {
    const record = await reader.record(keys.watches(capability));
    if (!record) return [capability, unwatched];
    const { v, watches } = JSON.parse(record.value) as { v: number; watches: Watches };
    checkFormat(`the alerts of ${quote(capability)}`, v, format);
    return [capability, { version: record.version, watches }];
  });
  return new Map(await Promise.all(reading));
}

/** Of two looks that overlap, only one changes a capability. The version rises even if the record was deleted between. */
export function replacing(
  capability: string,
  before: Stored,
  watches: Watches,
  now: number,
  more: Write[],
): Transaction {
  const [key, index] = [keys.watches(capability), keys.watched];
  const writes: Write[] =
    Object.keys(watches).length === 0
      ? [
          { op: "delete", keys: [key] },
          { op: "remove", index, members: [capability] },
        ]
      : [
          { op: "put", key, version: Math.max(before.version + 1, now), value: JSON.stringify({ v: format, watches }) },
          { op: "add", index, member: capability, score: 0 },
        ];
  return { guards: [{ on: "version", key, version: before.version }], writes: [...writes, ...more] };
}
