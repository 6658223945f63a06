import { builtIn, checkName, frameBytes, isBuiltIn, matchesAny, ReachError } from "@agent-reach/protocol";
import type { ArchivedTask, SearchTasksRequest, Sight } from "@agent-reach/protocol/history";
import type { TaskFilter } from "@agent-reach/protocol/task";
import { type RawBuilder, sql } from "kysely";
import { matchingAny } from "../name-patterns.ts";
import { type Db, inNamespaceByKey } from "../tables.ts";
import { capabilitiesMatching } from "./capabilities.ts";
import { hasFallenBack } from "./tables.ts";

interface Page {
  tasks: Pick<ArchivedTask, "id" | "record">[];
  more: boolean;
  searchedToMs?: bigint | undefined;
}

const maxLimit = 1_000;
/** Where no index serves a sight, this many tasks are held against it for one page. */
export const maxExamined = 20_000;

export async function searchTasks(db: Db, namespace: string, request: SearchTasksRequest): Promise<Page> {
  const { filter, sight, beforeId, beforeCreatedAtMs } = request;
  const limit = request.limit || maxLimit;
  if (limit > maxLimit) {
    throw new ReachError("TOO_LARGE", `${limit} tasks were asked for, and the limit is ${maxLimit}; ask page by page`);
  }
  const byKey = Boolean(filter?.traceId || filter?.rootId);
  const inNamespace = byKey ? inNamespaceByKey(namespace) : sql`namespace = ${namespace}`;
  const conditions = [inNamespace, ...(filter ? conditionsOf(filter) : [])];
  if (beforeId !== "") {
    checkName("the place to list from", beforeId);
    conditions.push(
      sql`created_at_ms <= ${beforeCreatedAtMs} and (created_at_ms < ${beforeCreatedAtMs} or id < ${beforeId})`,
    );
  }
  const seen = sight && !byKey ? await branchesOf(db, sight, filter?.capability) : undefined;
  const edge = sight?.capabilities.length && !seen ? await edgeOf(db, conditions) : undefined;
  if (edge !== undefined) conditions.push(sql`created_at_ms >= ${edge}`);
  if (sight && !seen) conditions.push(within(sight));
  // An index gives the order for one value only, so each has a search of its own.
  const states = byKey || !filter?.states.length ? [] : [...new Set(filter.states)];
  const branches = seen ?? (states.length > 1 ? states.map((state) => sql`state = ${sql.lit(state)}`) : [sql`true`]);
  // One more than the limit shows whether others follow. Records that begin past a frame's end stay in the database.
  const order = sql`order by created_at_ms desc, id desc`;
  const searches = branches.map(
    (branch) => sql`(
      select id, created_at_ms, record from task_history where ${sql.join([...conditions, branch], sql` and `)}
      ${order} limit ${limit + 1})`,
  );
  const { rows } = await sql<{ id: string; record: Buffer | null }>`
    select id, case when sum(length(record)) over (${order}) - length(record) < ${frameBytes} then record end as record
    from (
      select distinct on (created_at_ms, id) * from (${sql.join(searches, sql` union all `)}) found
      ${order} limit ${limit + 1}
    ) page ${order}`.execute(db);
  const tasks = rows.slice(0, limit).flatMap(({ id, record }) => (record ? [{ id, record: record.toString() }] : []));
  return { tasks, more: rows.length > tasks.length, searchedToMs: edge };
}

/** Conditions that indexes serve, and that between them say what `within` does; undefined if there are none. */
async function branchesOf(db: Db, sight: Sight, capability = ""): Promise<RawBuilder<unknown>[] | undefined> {
  const { owner, capabilities: patterns } = sight;
  const own = sql`owner = ${owner}`;
  if (patterns.length === 0) return [own];
  if (isBuiltIn(capability)) return undefined;
  const names = capability
    ? [capability].filter((name) => matchesAny(patterns, name))
    : await capabilitiesMatching(db, patterns);
  if (!names) return undefined;
  const governed = patterns.some((pattern) => pattern.includes("*"))
    ? matchingAny(sql`governed_by`, patterns)
    : sql`governed_by in (${sql.join(patterns)})`;
  // The planner would take two plain conditions for independent, expect few rows, and sort them all.
  const named = names.map((name) => sql`capability = ${name} and (governed_by <> capability) is not true`);
  return [own, sql`${sql.raw(hasFallenBack)} and ${governed}`, ...named];
}

/** When the last task to be examined was created; undefined if all of them can be. */
async function edgeOf(db: Db, conditions: RawBuilder<unknown>[]): Promise<bigint | undefined> {
  const { rows } = await sql<{ created_at_ms: number }>`
    select created_at_ms from task_history where ${sql.join(conditions, sql` and `)}
    order by created_at_ms desc offset ${maxExamined} limit 1`.execute(db);
  return rows[0] && BigInt(rows[0].created_at_ms);
}

function within({ owner, capabilities }: Sight): RawBuilder<unknown> {
  if (capabilities.length === 0) return sql`owner = ${owner}`;
  return sql`(owner = ${owner} or ${matchingAny(sql`governed_by`, capabilities)})`;
}

function conditionsOf({ states, capability, agent, labels, traceId, rootId }: TaskFilter): RawBuilder<unknown>[] {
  const named = (what: string, name: string): string => {
    checkName(`the filter's ${what}`, name);
    return name;
  };
  const conditions: RawBuilder<unknown>[] = [];
  // Literals, so that the planner can tell when the index of tasks that did not succeed has them all.
  if (states.length > 0) conditions.push(sql`state in (${sql.join([...new Set(states)].map(sql.lit))})`);
  if (capability) conditions.push(sql`capability = ${named("capability", capability)}`);
  else if (!traceId && !rootId) conditions.push(sql`capability not in (${sql.join(Object.values(builtIn))})`);
  if (agent) conditions.push(sql`agent = ${named("agent", agent)}`);
  if (traceId) conditions.push(sql`trace_id = ${named("trace", traceId)}`);
  if (rootId) conditions.push(sql`(id = ${named("root", rootId)} or root_id = ${rootId})`);
  for (const [key, value] of Object.entries(labels)) {
    const label = { [named("label", key)]: value && named("label's value", value) };
    conditions.push(sql`labels @> ${JSON.stringify(label)}::jsonb`);
  }
  return conditions;
}
