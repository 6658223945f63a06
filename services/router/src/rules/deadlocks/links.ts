import type { Guard } from "@agent-reach/store";
import type { Roster } from "../../fleet/roster.ts";
import { keys } from "../../keys.ts";
import type { Reader } from "../../ledger/reader.ts";
import { isFinal, storedKey, type Task } from "../../task/record.ts";
import type { Link } from "./graph.ts";

export interface TaskLink extends Link {
  kind: "wait" | "dependency" | "order" | "shared_run" | "arbiter" | "concurrency_limit";
  /** Of a concurrency limit: the policy's. */
  limit?: number;
  /** What must hold for it to be so, beyond the records and claims at both of its ends. */
  guards?: Guard[];
}

/** Gives the links of a task that is queued for this capability. */
export type Places = (capability: string) => Promise<TaskLink[]>;

/** Holders of one limit's places. */
const maxHolders = 1000;

/** It gives only what is certain: a wait that it cannot see is no link. */
export async function linksOf(reader: Reader, places: Places, { record, claim }: Task): Promise<TaskLink[]> {
  const { id, state, awaiting, parkedOn, parkedOnMore, unmet = [], orderingKey, hasTurn, wait } = record;
  if (isFinal(state)) return [];
  if (claim) return awaiting ? [{ kind: "wait", ids: awaiting }] : [];
  if (state === "queued") return places(record.capability);
  if (parkedOn) return parkedOnMore ? [] : [{ kind: "wait", ids: parkedOn }];
  if (wait?.taskIds && (wait.reason === "shared_run" || wait.reason === "arbiter")) {
    return [{ kind: wait.reason, ids: wait.taskIds }];
  }
  const links = unmet.map((other): TaskLink => ({ kind: "dependency", ids: [other] }));
  if (orderingKey === undefined || hasTurn) return links;
  // Tasks only join behind the first, so it is first for as long as it is unfinished.
  const [first] = await reader.range({ index: keys.order(storedKey(record, orderingKey)), limit: 1 });
  return first && first.member !== id ? [{ kind: "order", ids: [first.member] }, ...links] : links;
}

/** For one search. It reads each limit's holders once, and the tasks in its queues share that link. */
export function placesUnder(reader: Reader, { policies }: Roster): Places {
  const known = new Map<string, Promise<TaskLink[]>>();
  return (capability) => {
    const links = known.get(capability) ?? readPlaces(reader, capability, policies.of(capability)?.concurrency);
    known.set(capability, links);
    return links;
  };
}

async function readPlaces(reader: Reader, capability: string, limit: number | undefined): Promise<TaskLink[]> {
  if (limit === undefined || !(await waitingHolder(reader, capability))) return [];
  const index = keys.places(capability);
  const ids = (await reader.range({ index, limit: maxHolders + 1 })).map(({ member }) => member);
  if (ids.length === 0 || ids.length < limit || ids.length > maxHolders) return [];
  // A holder may have been parked, or queued again, between this read and that of its record.
  const guards = ids.map((member): Guard => ({ on: "member", index, member, present: true }));
  return [{ kind: "concurrency_limit", ids, limit, guards }];
}

/** The first holder of a capability's places, if it waits for other tasks. Most do not, which spares reading the rest. */
export async function waitingHolder(reader: Reader, capability: string): Promise<Task | undefined> {
  const [first] = await reader.range({ index: keys.places(capability), limit: 1 });
  const holder = first && (await reader.task(first.member));
  return holder?.record.awaiting ? holder : undefined;
}
