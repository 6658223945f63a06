// The faults of replicated servers. Each has one member of its server away at a time, and ends when all are in step again.
// It gives the member that led and the one that took its place, and fails if none does.
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "../log.mjs";

const patienceMs = 120_000;

const harms = {
  kill: { begin: (member) => member.kill(), end: (member) => member.revive() },
  freeze: { begin: (member) => member.pause(), end: (member) => member.resume() },
};

async function successorOf(old, look) {
  for (const deadline = now() + patienceMs; now() < deadline; await sleep(200)) {
    const found = await look();
    if (found && found !== old) return found;
  }
  throw new Error(`nothing took the place of ${old.name} within ${patienceMs} ms`);
}

/**
 * Whether no node follows it any more. Until then the old primary could, if it came back, have a write acknowledged by a replica that is about to forget it.
 * The guarantees allow that loss, and a run that had it could not tell it from one that they do not allow.
 */
async function isReplaced(old, nodes) {
  const follows = async (node) => {
    const [role, , port, link] = await node.ask("ROLE");
    return role === "master" || (port !== old.port && link === "connected");
  };
  const others = nodes.filter((node) => node !== old);
  return (await Promise.all(others.map((node) => follows(node).catch(() => false)))).every(Boolean);
}

const ofRedis =
  ({ begin, end }) =>
  async ({ groups: { redis }, members }, _, lasting, random) => {
    // In a Redis Cluster, the tasks and the registry's leases are in different slots.
    const namespace = random.pick(["default", "default", ""]);
    const primary = () => redis.primaryOf?.(namespace) ?? redis.primary();
    const old = await primary();
    await begin(members[old.name]);
    const next = await successorOf(old, async () => (await isReplaced(old, redis.nodes)) && primary());
    await lasting();
    await end(members[old.name]);
    await redis.whole();
    return [old, next];
  };

const ofNats =
  ({ begin, end }) =>
  async ({ groups: { nats }, members }, _, lasting, random) => {
    const stream = random.pick(["notices", "progress"]);
    const old = await nats.leaderOf(stream);
    await begin(members[old.name]);
    const next = await successorOf(old, () => nats.leaderOf(stream));
    await lasting();
    await end(members[old.name]);
    await nats.whole();
    return [old, next];
  };

/** The standby is synchronous, so writes wait until the old primary has become the new one. */
const ofPostgres =
  ({ begin }) =>
  async ({ groups: { postgres }, members }, _, lasting) => {
    const old = postgres.primary();
    await begin(members[old.name]);
    await postgres.promote();
    await lasting();
    await members[old.name].kill();
    await members[old.name].revive(postgres.rebuild);
    return [old, postgres.primary()];
  };

export const failovers = Object.fromEntries(
  Object.entries({ redis: ofRedis, nats: ofNats, postgres: ofPostgres }).flatMap(([server, failover]) => [
    [`failover-${server}`, failover(harms.kill)],
    [`failover-frozen-${server}`, failover(harms.freeze)],
  ]),
);
