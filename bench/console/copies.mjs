// Fills history and a queue with copies of a task that the mesh itself has stored, since submitting millions takes long.
// A copy has an id and a time of its own, and its id implies its trace. Its input is small, and so in its record.
import { Redis } from "ioredis";
import pg from "pg";

const copiesInOneMs = 50;
const copiesInOneCall = 2_000;

const spanOf = (first, count) => ({ first, last: first + Math.floor(count / copiesInOneMs) });

export async function copyArchived(env, { id }, count, from) {
  const options = `-c search_path=${env.REACH_MESH_NAME} -c maintenance_work_mem=512MB`;
  const db = new pg.Client({ connectionString: env.REACH_POSTGRES_URL, options });
  await db.connect();
  try {
    const { rows: indexes } = await db.query(`
      select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition
      from pg_index where indrelid = 'task_history'::regclass and not indisprimary`);
    await db.query(`
      create temporary table original as
        select *, regexp_replace(convert_from(record, 'UTF8'), '(?<=At":)\\d+', '%1$s', 'g') as template
        from task_history where id = '${id}';
      ${indexes.map(({ name }) => `drop index ${name};`).join("\n")}
      insert into task_history (
        created_at_ms, ended_at_ms, id, trace_id, record,
        state, namespace, capability, agent, owner, governed_by, caller, token_id, input, output
      )
      select at, at, digits::uuid, digits, convert_to(format(template, at), 'UTF8'),
        state, namespace, capability, agent, owner, governed_by, caller, token_id, input, output
      from original, (
        select ${from} + n / ${copiesInOneMs} as at, 'a' || lpad(to_hex(n), 31, '0') as digits
        from generate_series(1, ${count}::int8) n
      ) copies;
      ${indexes.map(({ definition }) => `${definition};`).join("\n")}`);
    // What the server would otherwise do by itself, in the middle of the measuring.
    await db.query("vacuum analyze task_history");
    await db.query("checkpoint");
  } finally {
    await db.end();
  }
  return spanOf(from, count);
}

/** The keys are the indexes that have the original. Its score in each is its time, or else its place in the queue. */
const copying = `
  local prefix, original, from, first, last = unpack(ARGV)
  local record = redis.call('GET', prefix .. 'task:' .. original)
  local createdAt, place = record:match('"createdAt":(%d+)'), record:match('"place":(%d+)')
  local template = record:gsub('"createdAt":%d+', '"createdAt":%%s'):gsub('"place":%d+', '"place":%%s')
  local byTime, id = {}
  for i, index in ipairs(KEYS) do byTime[i] = redis.call('ZSCORE', index, original) == createdAt end
  for n = tonumber(first), tonumber(last) do
    id = ('b0000000-0000-0000-0000-%012x'):format(n)
    local at, own = ('%.0f'):format(from + math.floor(n / ${copiesInOneMs})), ('%.0f'):format(place + n)
    redis.call('SET', prefix .. 'task:' .. id, template:format(at, own))
    for i, index in ipairs(KEYS) do redis.call('ZADD', index, byTime[i] and at or own, id) end
  end
  return id`;

export async function copyQueued(env, { id }, count, from) {
  const redis = new Redis(env.REACH_REDIS_URL);
  try {
    const [key] = await redis.keys(`${env.REACH_MESH_NAME}:*:task:${id}`);
    const prefix = key.slice(0, -`task:${id}`.length);
    const indexes = [];
    for await (const found of redis.scanStream({ match: `${prefix}*`, type: "zset", count: 10_000 })) {
      for (const index of found) if ((await redis.zscore(index, id)) !== null) indexes.push(index);
    }
    let lastId;
    // The original is one of them.
    for (let first = 1; first < count; first += copiesInOneCall) {
      const last = Math.min(count - 1, first + copiesInOneCall - 1);
      lastId = await redis.eval(copying, indexes.length, ...indexes, prefix, id, from, first, last);
    }
    return { ...spanOf(from, count), lastId };
  } finally {
    redis.disconnect();
  }
}
