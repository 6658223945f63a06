import {
  checkId,
  checkName,
  frameBytes,
  isBuiltIn,
  mayIn,
  type Principal,
  patternsIn,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import { HistoryService } from "@agent-reach/protocol/history";
import type { ListTasksRequest } from "@agent-reach/protocol/router";
import { type TaskFilter, TaskFilterSchema, TaskState } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import { mayRead } from "../access/task-rights.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import { labelsOf } from "../task/draft.ts";
import { stateCodes } from "../task/message.ts";
import { agentOf, parseRecord, stateOf, type Task } from "../task/record.ts";

/** A place in the order of tasks, which is by falling time of creation and then falling id. */
export interface Place {
  createdAt: number;
  id: string;
}

/** Matches from one source, which is known to have no others down to `horizon`, or at all if that is undefined. */
interface Part {
  tasks: Task[];
  horizon: Place | undefined;
}

const defaultLimit = 50;
const maxLimit = 1000;
/** Unfinished tasks examined for one page, so that no filter makes a page slow. */
const maxScanned = 2000;
const maxCreatedInOneMs = 100_000;

/** One page of those tasks in the store and in history that the principal may read, merged. */
export async function listTasks(
  scope: Scope,
  reader: Reader,
  request: ListTasksRequest,
  principal: Principal,
): Promise<{ tasks: Task[]; next: string }> {
  const { filter = create(TaskFilterSchema), pageToken } = request;
  const limit = request.limit || defaultLimit;
  if (limit > maxLimit)
    throw new ReachError("TOO_LARGE", `the limit is ${limit}, and a page holds at most ${maxLimit}`);
  checkFilter(filter);
  const after = pageToken ? parseToken(pageToken) : undefined;
  // The store first: a task that moves in between is then found in history.
  const stored = await scanStore(
    reader,
    filter,
    after,
    limit,
    (task) => matches(task, filter) && mayRead(principal, task),
  );
  const archived = onlyUnfinished(filter)
    ? { tasks: [], horizon: undefined }
    : await searchHistory(scope, principal, filter, after, limit);

  const [horizon] = [stored.horizon, archived.horizon].filter((place) => place !== undefined).sort(compare);
  const merged = [...new Map([...stored.tasks, ...archived.tasks].map((task) => [task.record.id, task])).values()]
    .filter(({ record }) => !horizon || compare(record, horizon) <= 0)
    .sort((a, b) => compare(a.record, b.record));
  let bytes = 0;
  const tasks = merged.filter(({ record }, index) => {
    bytes += index < limit ? JSON.stringify(record).length : 0;
    return index === 0 || (index < limit && bytes <= frameBytes);
  });
  const last = tasks.length < merged.length ? tasks.at(-1)?.record : horizon;
  return { tasks, next: last ? `${last.createdAt}.${last.id}` : "" };
}

export function compare(a: Place, b: Place): number {
  return b.createdAt - a.createdAt || (a.id < b.id ? 1 : a.id > b.id ? -1 : 0);
}

function parseToken(token: string): Place {
  const [, createdAt, id] = /^(\d{1,15})\.([\w-]{1,64})$/.exec(token) ?? [];
  if (!id) throw new ReachError("INVALID_ARGUMENT", `the page ${quote(token)} is not one that a list of tasks gave`);
  return { createdAt: Number(createdAt), id };
}

function checkFilter({ capability, agent, labels, traceId, rootId }: TaskFilter): void {
  if (capability) checkName("the capability", capability);
  if (agent) checkName("the agent", agent);
  if (traceId) checkId("the trace id", traceId);
  if (rootId) checkId("the root's id", rootId);
  labelsOf(labels);
}

function onlyUnfinished({ states }: TaskFilter): boolean {
  return states.length > 0 && states.every((state) => state < TaskState.SUCCEEDED);
}

function matches(task: Task, { states, capability, agent, labels, traceId, rootId }: TaskFilter): boolean {
  const { record } = task;
  return (
    (states.length === 0 || states.includes(stateCodes[stateOf(task)])) &&
    // Steps, sleeps and questions are parts of their task, and are shown only to who looks inside it.
    (capability ? capability === record.capability : Boolean(traceId || rootId) || !isBuiltIn(record.capability)) &&
    (!agent || agent === agentOf(task)) &&
    (!traceId || traceId === record.traceId) &&
    (!rootId || rootId === record.rootId || rootId === record.id) &&
    Object.entries(labels).every(([name, value]) => record.labels?.[name] === value)
  );
}

/** The narrowest index that has every match, but for the root of a tree. */
function indexFor(filter: TaskFilter): string {
  const [label] = Object.entries(filter.labels);
  if (filter.rootId) return keys.descendants(filter.rootId);
  if (label) return keys.labelled(...label);
  return filter.capability && onlyUnfinished(filter) ? keys.unfinished(filter.capability) : keys.tasks;
}

export async function scanStore(
  reader: Reader,
  filter: TaskFilter,
  after: Place | undefined,
  limit: number,
  fits: (task: Task) => boolean,
): Promise<Part> {
  const index = indexFor(filter);
  const { ranges } = await reader.read({
    ranges: [
      ...(after
        ? [{ index, min: after.createdAt, max: after.createdAt, reverse: true, limit: maxCreatedInOneMs }]
        : []),
      { index, max: after && after.createdAt - 1, reverse: true, limit: maxScanned },
    ],
  });
  const isAfter = (place: Place): boolean => !after || compare(place, after) > 0;
  const places = ranges
    .flat()
    .map(({ member, score }) => ({ id: member, createdAt: score }))
    .filter(isAfter);
  const tasks: Task[] = [];
  const examine = async (ids: string[]): Promise<void> => {
    for (const task of await Promise.all(ids.map((id) => reader.task(id)))) {
      if (task && isAfter(task.record) && fits(task)) tasks.push(task);
    }
  };
  let scanned = 0;
  for (const step = Math.max(limit, 250); scanned < places.length && tasks.length < limit; scanned += step) {
    await examine(places.slice(scanned, scanned + step).map(({ id }) => id));
  }
  if (filter.rootId) await examine([filter.rootId]);
  const exhausted = scanned >= places.length && (ranges.at(-1)?.length ?? 0) < maxScanned;
  return { tasks, horizon: exhausted ? undefined : places[Math.min(scanned, places.length) - 1] };
}

async function searchHistory(
  { hub, callOptions }: Scope,
  principal: Principal,
  filter: TaskFilter,
  after: Place | undefined,
  limit: number,
): Promise<Part> {
  const { identity, grant } = principal;
  const limited = grant && !mayIn(principal, "read", "tasks");
  const sight = limited ? { owner: identity, capabilities: patternsIn(grant.rights, "read", "tasks") } : undefined;
  const request = { filter, sight, limit, beforeCreatedAtMs: BigInt(after?.createdAt ?? 0), beforeId: after?.id };
  const response = await hub.unary(HistoryService.method.searchTasks, request, callOptions);
  const tasks = response.tasks.map(({ record }) => ({ record: parseRecord(record), version: 0 }));
  // No id comes before "-", so this place is past every task of its millisecond.
  const edge = response.searchedToMs ? { createdAt: Number(response.searchedToMs), id: "-" } : undefined;
  return {
    tasks: tasks.filter((task) => mayRead(principal, task)),
    horizon: response.more ? tasks.at(-1)?.record : edge,
  };
}
