import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { echo, talk } from "./contenders.mjs";

const PATIENCE_MS = 120_000;

/** Resolves once the hub's history holds exactly `expected` of the worker's tasks. */
export async function untilArchived(postgresUrl, meshName, expected) {
  const client = new pg.Client(postgresUrl);
  await client.connect();
  try {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const { rows } = await client.query(
        `select count(*)::int from ${meshName}.task_history where capability in ($1, $2)`,
        [echo, talk],
      );
      const [{ count }] = rows;
      if (count === expected) return;
      if (count > expected || Date.now() > deadline)
        throw new Error(`history holds ${count} tasks after ${expected} calls`);
      await sleep(50);
    }
  } finally {
    await client.end();
  }
}
