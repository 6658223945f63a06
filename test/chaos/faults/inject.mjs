import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "nats";
import { now } from "../log.mjs";
import { seeded } from "../random.mjs";
import { failovers } from "./failovers.mjs";

/** Before a cut, so that it loses requests and replies that were on their way. */
const inFlightMs = 50;

/** Each does its harm, awaits `lasting`, and resolves once the harm is undone. */
const actions = {
  ...failovers,
  async kill(cluster, target, lasting) {
    await cluster.members[target].kill();
    await lasting();
    await cluster.members[target].revive();
  },
  async drain(cluster, target, lasting) {
    await cluster.members[target].drain();
    await lasting();
    await cluster.members[target].revive();
  },
  async freeze(cluster, target, lasting) {
    cluster.members[target].pause();
    await lasting();
    cluster.members[target].resume();
  },
  /** Every stream goes, with its messages and consumers. */
  async wipe(cluster, target) {
    const nats = await connect({ servers: cluster.urlOf(target).split(",") });
    try {
      const { streams } = await nats.jetstreamManager();
      // A NATS that has just come back may have no streams yet.
      while ((await streams.names().next()).length === 0) await sleep(100);
      for (const name of await streams.names().next()) await streams.delete(name);
    } finally {
      await nats.close();
    }
  },
  /** Connections are closed, and new ones lead nowhere. */
  async cut(cluster, target, lasting) {
    const proxies = cluster.proxiesOf(target);
    for (const proxy of proxies) proxy.freeze();
    await sleep(inFlightMs);
    for (const proxy of proxies) proxy.cut();
    await lasting();
    for (const proxy of proxies) {
      proxy.cut();
      proxy.thaw();
    }
  },
  /** Nothing passes, and then it all arrives late. */
  async stall(cluster, target, lasting) {
    const proxies = cluster.proxiesOf(target);
    for (const proxy of proxies) proxy.freeze();
    await lasting();
    for (const proxy of proxies) proxy.thaw();
  },
};

/** Resolves once all have been done and undone. A fault waits for an earlier one on its target to be over. */
export async function injectFaults(schedule, { cluster, log, say }) {
  const began = now();
  const latest = new Map();
  const inject = async ({ kind, action, target, atMs, forMs }) => {
    const from = now();
    say(`${kind} ${target}${action === "wipe" ? "" : ` for ${forMs} ms`}`);
    const leaders = await actions[action](cluster, target, () => sleep(forMs), seeded(atMs, forMs)).catch((cause) => {
      throw new Error(`${kind} of ${target} failed: ${cause.message}`, { cause });
    });
    if (leaders) say(`${kind} is over: from ${leaders.map(({ name }) => name).join(" to ")}`);
    log("fault", { kind, target, from });
  };
  await Promise.all(
    schedule.map(async (fault) => {
      await sleep(began + fault.atMs - now());
      const held = fault.target.includes(">") ? cluster.proxiesOf(fault.target) : [fault.target];
      const done = Promise.all(held.map((thing) => latest.get(thing))).then(() => inject(fault));
      for (const thing of held) latest.set(thing, done);
      await done;
    }),
  );
}
