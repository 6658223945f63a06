import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import pg from "pg";
import { echo, talk } from "./contenders.mjs";

const PATIENCE_MS = 120_000;

/**
 * Resolves once no final task awaits the hub. A task leaves that index only after history has it, and asking for its
 * size takes none of the time that is being measured, as counting the rows would.
 */
export async function untilNoneAwaitsHistory(redisUrl, meshName) {
  const redis = new Redis(redisUrl);
  try {
    const deadline = Date.now() + PATIENCE_MS;
    while ((await redis.zcard(`${meshName}:{default}:archive`)) > 0 && Date.now() < deadline) await sleep(10);
  } finally {
    redis.disconnect();
  }
}

/** Resolves once the hub's history holds exactly `expected` of the worker's tasks. */
export async function untilArchived(postgresUrl, meshName, expected, patienceMs = PATIENCE_MS) {
  const client = new pg.Client(postgresUrl);
  await client.connect();
  try {
    const deadline = Date.now() + patienceMs;
    for (;;) {
      const { rows } = await client.query(
        `select count(*)::int from ${meshName}.task_history where capability in ($1, $2)`,
        [echo, talk],
      );
      const [{ count }] = rows;
      if (count === expected) return;
      if (count > expected || Date.now() >= deadline)
        throw new Error(`history holds ${count} tasks after ${expected} calls`);
      await sleep(50);
    }
  } finally {
    await client.end();
  }
}
