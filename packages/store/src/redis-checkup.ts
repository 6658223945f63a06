import { type Observation, observeVersion } from "@agent-reach/protocol";
import type { RedisConnection } from "./redis-connection.ts";

const advisedVersion = "7.0";
const nearlyFull = 0.9;

/** All but `appendfsync` comes from INFO, since hosted servers often forbid CONFIG. */
export async function examineRedis(connection: RedisConnection): Promise<Observation[]> {
  const { client } = connection;
  const [info, fsync] = await Promise.all([
    client.info().catch((error) => Promise.reject(connection.unavailable(error))),
    client.config("GET", "appendfsync").then(
      (reply) => Object.values(reply as object).at(-1) as string | undefined,
      () => undefined,
    ),
  ]);
  const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  const observations = [observeVersion(field("redis_version") ?? "unknown", advisedVersion)];
  const note = (level: Observation["level"], check: string, message: string, nextStep?: string): void =>
    void observations.push({ level, check, message, nextStep });

  if (field("role") === "slave") {
    note("failure", "reachable", "it is a replica, and refuses writes", "point REACH_REDIS_URL at the primary");
  }
  if (field("aof_enabled") === "0") {
    note(
      "warning",
      "persistence",
      "it has appendonly off, so its restart loses accepted tasks",
      'set "appendonly yes"',
    );
  } else {
    if (field("aof_last_write_status") !== "err") note("ok", "persistence", "appendonly is on");
    else note("failure", "persistence", "it cannot write its append-only file", "make room on its disk");
    const risk = fsync ? `appendfsync is ${fsync}, so` : "it does not show appendfsync; unless that is always,";
    if (fsync === "always") note("ok", "fsync", "appendfsync is always");
    else
      note("warning", "fsync", `${risk} a power loss can lose the latest accepted tasks`, 'set "appendfsync always"');
  }

  const policy = field("maxmemory_policy");
  if (policy === "noeviction") note("ok", "eviction", "maxmemory-policy is noeviction");
  else if (policy) {
    const risk = `maxmemory-policy is ${policy}, so it may drop tasks when full`;
    note("warning", "eviction", risk, 'set "maxmemory-policy noeviction"');
  }
  const used = Number(field("used_memory")) / Number(field("maxmemory"));
  if (Number.isFinite(used) && used >= nearlyFull) {
    const usage = `it uses ${Math.round(100 * used)}% of its maxmemory`;
    note(used >= 1 ? "failure" : "warning", "memory", usage, "raise maxmemory, or let accepted work drain");
  }
  return observations;
}
