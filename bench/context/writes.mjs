// Writes through the SDK, a router and the hub, against plain inserts of the same rows.
//
// The baseline is what Postgres alone needs. It takes the rows that the hub has just stored, words and all, gives them
// new ids, and inserts them into the same table, with the same indexes: `insert ... values` of 1,000 rows, each its own
// commit, one at a time, as the SDK sends its calls. Its statements and parameters are made before the clock starts, so
// it pays nothing for checking entries, finding their parents or splitting their text.
import assert from "node:assert/strict";
import { v7 } from "uuid";
import { cpuTimes } from "../cpu-time.mjs";
import { medians } from "../statistics.mjs";
import { entriesFrom } from "./corpus.mjs";
import { timed } from "./stage.mjs";

const statementRows = 1_000;
const asText = { getTypeParser: () => (text) => text };

export async function measureWrites({ startMesh }, { batch, rounds }) {
  const { mesh, db, members } = await startMesh("writes");
  const goal = await mesh.context.write({ type: "task_goal" });
  const results = [];
  // The first round only warms up.
  for (let round = 0; round <= rounds; round++) {
    const entries = entriesFrom(round * batch, batch).map((entry) => ({ ...entry, parents: [goal.id] }));
    const before = cpuTimes(members);
    const written = await timed(() => Promise.all(entries.map((entry) => mesh.context.write(entry))));
    const after = cpuTimes(members);

    const statements = await insertsOf(db, written.result);
    const inserted = await timed(async () => {
      for (const statement of statements) await db.query(statement);
    });
    const cpu = (name) => (after[name] - before[name]) / batch;
    results.push({
      writes: (1000 * batch) / written.ms,
      inserts: (1000 * batch) / inserted.ms,
      ratio: inserted.ms / written.ms,
      cpu: Object.fromEntries(["router-1", "context-hub", "postgres"].map((name) => [name, cpu(name)])),
    });
  }
  const { rows } = await db.query("select count(*)::int from context_entries");
  assert.equal(rows[0].count, 1 + 2 * batch * (rounds + 1));

  const { writes, inserts, ratio, cpu } = medians(results.slice(1));
  return [
    { name: "batched writes, entries/s", value: writes },
    ...Object.entries(cpu).map(([name, value]) => ({ name: `CPU a write in ${name}, µs`, value })),
    { name: "plain inserts, rows/s", value: inserts },
    { name: "writes over inserts, ratio", value: ratio, atLeast: 0.5 },
  ];
}

async function insertsOf(db, entries) {
  const { rows, fields } = await db.query({
    text: "select * from context_entries where id = any($1) order by seq",
    values: [entries.map(({ id }) => id)],
    types: asText,
  });
  const columns = fields.map(({ name }) => name).filter((name) => name !== "seq" && rows[0][name] !== null);
  const statements = [];
  while (rows.length > 0) {
    const part = rows.splice(0, statementRows).map((row) => ({ ...row, id: v7() }));
    const tuples = part.map((_, at) => `(${columns.map((_, column) => `$${at * columns.length + column + 1}`)})`);
    statements.push({
      text: `insert into context_entries (${columns}) values ${tuples}`,
      values: part.flatMap((row) => columns.map((column) => row[column])),
    });
  }
  return statements;
}
