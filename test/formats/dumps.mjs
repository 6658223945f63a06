// The stores' contents as text, and back. They use the servers' own clients and none of the product, so they copy
// whatever layout it has.
import { execFileSync } from "node:child_process";
import { Redis } from "ioredis";
import { connect } from "nats";
import { postgresProgram } from "../../scripts/servers.mjs";

const toLines = (items) => items.map((item) => `${JSON.stringify(item)}\n`).join("");
export const fromLines = (text) => text.match(/.+/g).map((line) => JSON.parse(line));

async function using(client, close, work) {
  try {
    return await work(client);
  } finally {
    await client[close]();
  }
}

const redisTypes = {
  string: { read: (key) => ["get", key], write: (key, value) => ["set", key, value] },
  hash: { read: (key) => ["hgetall", key], write: (key, value) => ["hset", key, value] },
  zset: {
    read: (key) => ["zrange", key, 0, -1, "WITHSCORES"],
    write: (key, value) => ["zadd", key, ...value.flat().toReversed()],
  },
};

/** A key keeps the time that it had left, so that every later version meets the short-lived records too. */
export const dumpRedis = (url) =>
  using(new Redis(url), "quit", async (redis) => {
    const items = [];
    // The receipts of calls answer a repeat within a minute, on the same connection's behalf.
    for (const key of (await redis.keys("*")).filter((key) => !key.includes("#call:")).sort()) {
      const [type, ttlMs] = [await redis.type(key), await redis.pttl(key)];
      if (type === "none") continue;
      const [command, ...args] = redisTypes[type].read(key);
      items.push({ key, type, ttlMs: ttlMs > 0 ? ttlMs : undefined, value: await redis[command](...args) });
    }
    return toLines(items);
  });

export const restoreRedis = (url, text) =>
  using(new Redis(url), "quit", async (redis) => {
    const commands = fromLines(text).flatMap(({ key, type, ttlMs, value }) => [
      redisTypes[type].write(key, value),
      ...(ttlMs ? [["pexpire", key, ttlMs]] : []),
    ]);
    await Promise.all(commands.map(([command, ...args]) => redis[command](...args)));
  });

/** The streams that are kept on disk, each followed by its messages. */
export const dumpJetStream = async (url) =>
  using(await connect({ servers: url }), "close", async (nats) => {
    const { streams } = await nats.jetstreamManager();
    const items = [];
    for await (const { config, state } of streams.list()) {
      if (config.storage !== "file") continue;
      items.push({ stream: config });
      for (let seq = 1; seq <= state.last_seq; seq++) {
        const message = await streams.getMessage(config.name, { seq });
        items.push({ subject: message.subject, body: message.string() });
      }
    }
    return toLines(items);
  });

export const restoreJetStream = async (url, text) =>
  using(await connect({ servers: url }), "close", async (nats) => {
    const { streams } = await nats.jetstreamManager();
    for (const { stream, subject, body } of fromLines(text)) {
      await (stream ? streams.add(stream) : nats.jetstream().publish(subject, body));
    }
  });

const rowsMark = "-- The rows go here, before the triggers and the keys.\n";

export function dumpSchema(url) {
  const section = (name) =>
    execFileSync(postgresProgram("pg_dump"), [url, `--section=${name}`, "--no-owner", "--no-privileges"], {
      encoding: "utf8",
    })
      .replace(/^(--|SET |SELECT pg_catalog|\\).*\n/gm, "")
      .replace(/\n{2,}/g, "\n");
  return section("pre-data") + rowsMark + section("post-data");
}

/** `db` is a client of Postgres or a PGlite, for which there is no pg_dump. */
export async function dumpRows(db, schema) {
  const rowsOf = async (text) => (await db.query(text)).rows;
  const tables = await rowsOf(`
    select table_name as name, array_agg(quote_ident(column_name) order by ordinal_position) as columns
    from information_schema.columns where table_schema = '${schema}' and is_generated = 'NEVER' group by 1 order by 1`);
  const statements = [];
  for (const { name, columns: all } of tables) {
    // Most buckets of a histogram are null in every row.
    const counts = all.map((column) => `count(${column})::int`);
    const [{ filled }] = await rowsOf(`select array[${counts}] as filled from ${schema}.${name}`);
    const columns = all.filter((_, at) => filled[at] > 0);
    if (columns.length === 0) continue;
    const values = columns.map((column) => `quote_nullable(${column})`);
    const rows = await rowsOf(
      `select array_to_string(array[${values}], ',') as text from ${schema}.${name} order by 1`,
    );
    const list = rows.map(({ text }) => `(${text})`).join(",\n");
    statements.push(`insert into ${name} (${columns}) overriding system value values\n${list};\n`);
  }
  const sequences = await rowsOf(
    `select * from pg_sequences where schemaname = '${schema}' and last_value is not null`,
  );
  return [...statements, ...sequences.map((one) => `select setval('${one.sequencename}', ${one.last_value});\n`)].join(
    "",
  );
}

export const restoringSql = (name, schema, rows) =>
  `set check_function_bodies = off; set search_path = ${name};\n${schema.replace(rowsMark, () => rows)}`;
