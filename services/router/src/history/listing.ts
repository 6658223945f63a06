import {
  checkId,
  checkName,
  frameBytes,
  isBuiltIn,
  matchesAny,
  mayIn,
  orchestratorAgent,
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
import type { Reader } from "../ledger/reader.ts";
import { pageLimitOf } from "../page-limit.ts";
import type { Scope } from "../scope.ts";
import { labelsOf } from "../task/draft.ts";
import { stateCodes } from "../task/message.ts";
import { agentOf, stateOf, type Task } from "../task/record.ts";
import { parseRecord } from "../task/record-text.ts";
import type { Asker } from "./askers.ts";
import { allStates, type Clues } from "./leads.ts";
import { compare, type Part, type Place, scanStore } from "./scan.ts";

/** One page of those tasks in the store and in history that the principal may read, merged. */
export async function listTasks(
  scope: Scope,
  reader: Reader,
  request: ListTasksRequest,
  principal: Principal,
): Promise<{ tasks: Task[]; next: string }> {
  const { filter = create(TaskFilterSchema), pageToken } = request;
  const limit = pageLimitOf(request.limit);
  checkFilter(filter);
  const after = pageToken ? parseToken(pageToken) : undefined;
  // The store first: a task that moves in between is then found in history.
  const fits = (task: Task): boolean => matches(task, filter) && mayRead(principal, task);
  const stored = await scanStore(reader, { clues: cluesOf(filter, principal), fits, after, limit });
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

function cluesOf(filter: TaskFilter, principal: Principal): Clues {
  const { capability, agent, labels, traceId, rootId } = filter;
  const showsBuiltIns = Boolean(capability || traceId || rootId);
  // The orchestrator may read more than its own and what its rights name.
  const sight = principal.identity === orchestratorAgent ? undefined : sightOf(principal);
  const asked = (asker: Asker): boolean => {
    // Rights over these go by the task that they are part of.
    if (isBuiltIn(asker.capability)) return showsBuiltIns;
    return !sight || asker.identity === sight.owner || matchesAny(sight.capabilities, asker.capability);
  };
  const states = allStates.filter((state) => filter.states.length === 0 || filter.states.includes(stateCodes[state]));
  return { states, capability, agent, labels, traceId, rootId, asked, holder: sight?.owner };
}

/** Undefined for a reader of every task. */
function sightOf(principal: Principal): { owner: string; capabilities: string[] } | undefined {
  const { identity, grant } = principal;
  if (!grant || mayIn(principal, "read", "tasks")) return undefined;
  return { owner: identity, capabilities: patternsIn(grant.rights, "read", "tasks") };
}

async function searchHistory(
  { hub, callOptions }: Scope,
  principal: Principal,
  filter: TaskFilter,
  after: Place | undefined,
  limit: number,
): Promise<Part> {
  const sight = sightOf(principal);
  const request = { filter, sight, limit, beforeCreatedAtMs: BigInt(after?.createdAt ?? 0), beforeId: after?.id };
  const response = await hub.unary(HistoryService.method.searchTasks, request, callOptions);
  const tasks = response.tasks.map(({ id, record }) => ({ record: parseRecord(id, record), version: 0 }));
  // No id comes before "-", so this place is past every task of its millisecond.
  const edge = response.searchedToMs ? { createdAt: Number(response.searchedToMs), id: "-" } : undefined;
  return {
    tasks: tasks.filter((task) => mayRead(principal, task)),
    horizon: response.more ? tasks.at(-1)?.record : edge,
  };
}
