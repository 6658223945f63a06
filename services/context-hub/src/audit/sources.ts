import { builtIn } from "@agent-reach/protocol";
import type { AuditFilter } from "@agent-reach/protocol/audit";
import { TaskState } from "@agent-reach/protocol/task";
import { type RawBuilder, sql } from "kysely";
import { capabilitiesMatching } from "../history/capabilities.ts";
import { matchingAny } from "../name-patterns.ts";
import { type Db, inNamespaceByKey } from "../tables.ts";

type Sql = RawBuilder<unknown>;

/** A table that has lines, and what a filter asks of its rows. */
export interface Source {
  table: Sql;
  time: Sql;
  /** `is_task`, `body`, `input` and `output`. */
  columns: Sql;
  /** An index leads to the rows that meet these, in order of time. */
  indexed: Sql[];
  /** Each row has to be read for these. */
  scanned: Sql[];
  /** Few of the rows that are read may match. */
  isSparse: boolean;
}

const finalStates: ReadonlyMap<string, TaskState> = new Map([
  ["succeeded", TaskState.SUCCEEDED],
  ["failed", TaskState.FAILED],
  ["timed_out", TaskState.TIMED_OUT],
  ["canceled", TaskState.CANCELED],
]);

/** Those that can have a match. No row is in two of them. */
export async function sourcesOf(db: Db, namespace: string, filter: AuditFilter): Promise<Source[]> {
  const lines = lineSource(namespace, filter);
  return [...(await taskSources(db, namespace, filter)), ...(lines ? [lines] : [])];
}

async function taskSources(db: Db, namespace: string, filter: AuditFilter): Promise<Source[]> {
  const { identity, tokenId, capability, act, kinds, outcomes, traceId } = filter;
  const states = outcomes.flatMap((outcome) => finalStates.get(outcome) ?? []);
  if (act || (kinds.length > 0 && !kinds.includes("task")) || (outcomes.length > 0 && states.length === 0)) return [];
  const all = traceId ? [inNamespaceByKey(namespace), sql`trace_id = ${traceId}`] : [sql`namespace = ${namespace}`];
  const scanned = equal({ caller: identity, token_id: tokenId });
  if (capability) scanned.push(fitting(capability));
  if (states.length > 0) scanned.push(sql`state in (${sql.join(states.map(sql.lit))})`);
  const source = (table: Sql, indexed: Sql[], rest: Sql[]): Source => ({
    table,
    time: sql`created_at_ms`,
    columns: sql`true as is_task, record as body, input, output`,
    indexed,
    scanned: [...rest, sql`capability not in (${builtIn.step}, ${builtIn.sleep})`],
    isSparse: rest.length > 0,
  });
  const shadowed = source(sql`shadowed_tasks`, all, scanned);
  if (traceId) return [source(sql`task_history`, all, scanned), shadowed];

  // An index gives the order for one value only, so each combination of values is a source.
  const names = capability ? await capabilitiesMatching(db, [capability]) : undefined;
  const choices = [
    names?.map((name) => sql`capability = ${name}`),
    states.length > 0 ? states.map((state) => sql`state = ${sql.lit(state)}`) : undefined,
    identity ? [sql`owner = ${identity}`, sql`caller = ${identity} and caller <> owner`] : undefined,
  ];
  const combinations = choices.reduce<Sql[][]>(
    (some, values) => (values ? some.flatMap((chosen) => values.map((value) => [...chosen, value])) : some),
    [all],
  );
  const rest = equal({ caller: identity, token_id: tokenId });
  if (capability && !names) rest.push(fitting(capability));
  return [...combinations.map((indexed) => source(sql`task_history`, indexed, rest)), shadowed];
}

function lineSource(namespace: string, filter: AuditFilter): Source | undefined {
  const { identity, tokenId, capability, act, kinds, outcomes, traceId } = filter;
  if (kinds.length > 0 && kinds.every((kind) => kind === "task")) return;
  const scanned = equal({ identity, token_id: tokenId, act, trace_id: traceId });
  if (capability) scanned.push(fitting(capability));
  if (kinds.length > 0) scanned.push(sql`kind in (${sql.join(kinds)})`);
  if (outcomes.length > 0) scanned.push(sql`outcome in (${sql.join(outcomes)})`);
  const columns = sql`false as is_task, line as body, ''::bytea as input, ''::bytea as output`;
  return {
    table: sql`audit_lines`,
    time: sql`at_ms`,
    columns,
    indexed: [sql`namespace = ${namespace}`],
    scanned,
    isSparse: scanned.length > 0,
  };
}

function equal(columns: Record<string, string>): Sql[] {
  return Object.entries(columns).flatMap(([column, value]) => (value ? sql`${sql.ref(column)} = ${value}` : []));
}

function fitting(pattern: string): Sql {
  return pattern.includes("*") ? matchingAny(sql`capability`, [pattern]) : sql`capability = ${pattern}`;
}
