// Members of an index that no task accounts for.
import type { Claim, Guard, Write } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { listingOf } from "../task/gates.ts";
import { askedFor, holderOf, isFinal, storedOrderingKey, type TaskRecord } from "../task/record.ts";
import { parseRecord, stub } from "../task/record-text.ts";
import { demandOf, queueIdOf } from "../task/selector.ts";
import { has, type Repair, type RepairKind } from "./repairs.ts";

/** An index of task ids, and who belongs in it. */
export interface Membership {
  kind: RepairKind;
  index: string;
  /** A task that has gone from the store has no record, but may have left a claim. */
  admits(record: TaskRecord | undefined, claim: Claim | undefined): boolean;
  /** In place of just removing it. */
  eviction?(id: string, claim: Claim | undefined): Write[] | undefined;
}

const isUnfinished = (record: TaskRecord | undefined): record is TaskRecord => !!record && !isFinal(record.state);

export const memberships = {
  tasks: (): Membership => ({ kind: "index", index: keys.tasks, admits: (record) => record !== undefined }),
  archive: (): Membership => ({ kind: "index", index: keys.archive, admits: (one) => !!one && isFinal(one.state) }),
  unfinished: (capability: string): Membership => ({
    kind: "index",
    index: keys.unfinished(capability),
    admits: (record) => isUnfinished(record) && record.capability === capability,
  }),
  bounded: (capability: string, priority: string): Membership => ({
    kind: "index",
    index: keys.bounded(capability, priority),
    admits: (record) =>
      isUnfinished(record) && askedFor(record) === capability && (record.priority ?? "normal") === priority,
  }),
  places: (capability: string): Membership => ({
    kind: "place",
    index: keys.places(capability),
    admits: (record, claim) =>
      isUnfinished(record) && !!claim && holderOf(claim).places?.includes(keys.places(capability)) === true,
  }),
  held: (instance: string): Membership => ({
    kind: "slot",
    index: keys.held(instance),
    admits: (record, claim) => isUnfinished(record) && !!claim && holderOf(claim).instance === instance,
    eviction: (id, claim) =>
      claim && holderOf(claim).instance === instance ? [{ op: "unclaim", id, held: keys.held(instance) }] : undefined,
  }),
  queue: (queueId: string): Membership => ({
    kind: "queue",
    index: keys.queue(queueId),
    admits: (record, claim) => record?.state === "queued" && !claim && queueIdOf(record) === queueId,
    eviction: (id) => [
      { op: "remove", index: keys.queue(queueId), members: [id], listing: listingOf(demandOf(queueId), queueId) },
    ],
  }),
  order: (key: string): Membership => ({
    kind: "order",
    index: keys.order(key),
    admits: (record) => isUnfinished(record) && storedOrderingKey(record) === key,
  }),
};

/** Each id is looked for in the index that is given with it. */
export async function findStrays(reader: Reader, entries: { id: string; of: Membership }[]): Promise<Repair[]> {
  if (entries.length === 0) return [];
  const ids = entries.map(({ id }) => id);
  const listings = entries.map(({ id, of }) => ({ index: of.index, member: id }));
  const { records, claims, scores } = await reader.read({ records: ids.map(keys.task), claims: ids, scores: listings });
  return entries.flatMap(({ id, of: { kind, index, admits, eviction } }, at): Repair[] => {
    const [stored, claim] = [records[at], claims[at]];
    const record = stored && stored.value !== stub ? parseRecord(id, stored.value) : undefined;
    if (scores[at] === undefined || admits(record, claim)) return [];
    const guards: Guard[] = [
      { on: "version", key: keys.task(id), version: stored?.version ?? 0 },
      { on: "claim", id, stamp: claim?.stamp ?? 0 },
      has({ index, member: id }),
    ];
    const writes = eviction?.(id, claim) ?? [{ op: "remove", index, members: [id] }];
    return [{ kind, damage: `task ${id} (${record?.state ?? "absent"}) was left in ${index}`, guards, writes }];
  });
}
