// Starting a PGlite costs more than most files' tests, so the embedded meshes of one process use the same few in turn.
import type { Limits } from "@agent-reach/protocol";
import { openPglite, type Sql } from "@agent-reach/sql";
import { sql } from "kysely";

/** By the deadline of their queries, which is fixed when they open. They end with the process. */
const spares = new Map<number, Sql[]>();

/** An empty database in memory, which `close` leaves to the next borrower. */
export async function borrowDatabase(limits: Limits): Promise<Sql> {
  const idle = spares.get(limits.requestTimeoutMs) ?? [];
  spares.set(limits.requestTimeoutMs, idle);
  const used = idle.pop();
  if (used) await sql`drop schema reach cascade`.execute(await used.migrate("nobody", []));
  const database = used ?? (await openPglite({ limits }));
  return { ...database, close: async () => void idle.push(database) };
}
