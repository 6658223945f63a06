import { checkName, ReachError } from "@agent-reach/protocol";
import type { BoardChangeSchema } from "@agent-reach/protocol/board";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type RawBuilder, sql } from "kysely";
import type { ChangesTable } from "./tables.ts";

export interface BoardName {
  namespace: string;
  project: string;
}

export type Change = MessageInitShape<typeof BoardChangeSchema>;

const facts = ["key", "version", "revision", "author", "task_id", "trace_id", "changed_at_ms"] as const;

/** What `changeColumns` selects. */
export type ChangeRow = Pick<ChangesTable, (typeof facts)[number] | "value">;
export const changeColumns: RawBuilder<unknown> = sql.raw([...facts, "value"].join(", "));
/** The same, for one who already has the value. */
export const factColumns: RawBuilder<unknown> = sql.raw([...facts, "null as value"].join(", "));

export function toChange(row: ChangeRow): Change {
  return {
    key: row.key,
    valueJson: row.value ?? undefined,
    version: BigInt(row.version),
    revision: BigInt(row.revision),
    author: row.author,
    taskId: row.task_id,
    traceId: row.trace_id,
    changedAtMs: BigInt(row.changed_at_ms),
  };
}

export function boardNamed(namespace: string, project: string): BoardName {
  checkName("the board's project", project);
  return { namespace, project };
}

/** A condition on a row of any of the three tables. */
export function onBoard({ namespace, project }: BoardName): RawBuilder<boolean> {
  return sql`namespace = ${namespace} and project = ${project}`;
}

/** A version or a revision. */
export function checkCounter(what: string, value: bigint): number {
  if (value < 0n || value > Number.MAX_SAFE_INTEGER) {
    throw new ReachError("INVALID_ARGUMENT", `${what} is ${value}; give one from 0 to ${Number.MAX_SAFE_INTEGER}`);
  }
  return Number(value);
}
