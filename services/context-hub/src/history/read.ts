import { checkId, frameBytes, ReachError, splitBatch } from "@agent-reach/protocol";
import type { ArchivedTask } from "@agent-reach/protocol/history";
import { sql } from "kysely";
import { type Db, inNamespaceByKey } from "../tables.ts";

type WholeTask = Pick<ArchivedTask, "id" | "record" | "inputJson" | "outputJson">;

const maxIds = 1_000;

/** A frame at a time: a thousand tasks with their payloads can be a gigabyte. */
export async function* readTasks(db: Db, namespace: string, ids: string[]): AsyncIterable<WholeTask[]> {
  if (ids.length > maxIds) {
    throw new ReachError("TOO_LARGE", `${ids.length} tasks were asked for, and the limit is ${maxIds}; ask in parts`);
  }
  for (const id of ids) checkId("the task's id", id);
  const among = (wanted: string[]) =>
    db.selectFrom("task_history").where(inNamespaceByKey(namespace)).where("id", "=", sql<string>`any(${wanted})`);
  const sizes = await among(ids)
    .select(["id", sql<number>`length(record) + length(input) + length(output)`.as("bytes")])
    .execute();
  for (const frame of splitBatch(sizes, (task) => task.bytes, frameBytes)) {
    const rows = await among(frame.map((task) => task.id))
      .select(["id", "record", "input", "output"])
      .execute();
    yield rows.map(({ id, record, input, output }) => ({
      id,
      record: record.toString(),
      inputJson: input.toString(),
      outputJson: output.toString(),
    }));
  }
}
