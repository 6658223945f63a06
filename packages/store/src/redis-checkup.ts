import { messageOf, type Observation, observeVersion } from "@agent-reach/protocol";
import type { RedisConnection } from "./redis-connection.ts";
import type { Primary } from "./topology/primary.ts";

const advisedVersion = "7.0";
const nearlyFull = 0.9;
const maxClockGapMs = 1_000;

/** All but `appendfsync` comes from INFO, since hosted servers often forbid CONFIG. */
export async function examineRedis(connection: RedisConnection, failsOver = false): Promise<Observation[]> {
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
  } else if (failsOver) {
    if (info.includes("state=online")) note("ok", "failover", "a replica can take over");
    else note("warning", "failover", "it has no replica that could take over", "add one, or bring it back");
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

/** What several of the primaries share is said once, with their addresses. */
export async function examinePrimaries(primaries: ReadonlyMap<string, Primary>): Promise<Observation[]> {
  const examined = await Promise.all(
    [...primaries].map(async ([address, primary]) => ({ address, found: await examinePrimary(primary) })),
  );
  const shared = new Map<string, { observation: Observation; addresses: string[] }>();
  for (const { address, found } of examined) {
    for (const observation of found) {
      const addresses = [...(shared.get(observation.message)?.addresses ?? []), address];
      shared.set(observation.message, { observation, addresses });
    }
  }
  const observations = [...shared.values()].map(({ observation, addresses }) => {
    const where = addresses.join(", ");
    const { message } = observation;
    return { ...observation, message: message.includes(where) ? message : `${message} (${where})` };
  });
  const times = [...primaries.values()].map(({ connection }) => connection.clock.estimate()).filter(Number.isFinite);
  const gapMs = Math.max(...times) - Math.min(...times);
  if (gapMs > maxClockGapMs) {
    const message = `its primaries' clocks are ${Math.round(gapMs / 1000)} s apart, so a failover may make time jump`;
    observations.push({ level: "warning", check: "clock", message, nextStep: "run NTP on every node" });
  }
  return observations;
}

async function examinePrimary(primary: Primary): Promise<Observation[]> {
  try {
    if (!primary.ready()) throw primary.fault();
    return await examineRedis(primary.connection, true);
  } catch (error) {
    const nextStep = "bring it back, or promote its replica; its namespaces wait until then";
    return [{ level: "failure", check: "reachable", message: messageOf(error), nextStep }];
  }
}
