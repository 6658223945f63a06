// A mesh with two routers on servers of its own, and a namespace for each trial of a strategy.
import { createHash, randomUUID } from "node:crypto";
import { connect } from "agent-reach";
import { startCluster } from "../../scripts/reach-processes.mjs";
import { percentile } from "../statistics.mjs";

export const capability = "bench.work";

export const strategies = {
  least_active: "least_active",
  lowest_latency: "lowest_latency",
  load: "load",
  profile: "profile",
  adaptive: "adaptive",
  // Among the free instances, which is kinder to it than a choice that may queue at a busy one.
  random: { score: "task.input.luck[candidate.agent]" },
};

/** From 0 to 1, and always the same for the same words. */
export const draw = (...words) => createHash("sha256").update(words.join(" ")).digest().readUInt32BE() / 2 ** 32;

export async function startStage(name, atEnd, { nodeFlag, seeds }) {
  const nodeFlags = (member) => nodeFlag.map((flag) => flag.replaceAll("{name}", `${name}-${member}`));
  const cluster = await startCluster({ env: { REACH_MESH_NAME: name }, nodeFlags, routerPorts: [0, 0] });
  atEnd(cluster.stop);

  /** The agents attach to the two routers by turns, from a place that the seed gives. */
  async function trial(strategy, seed, agents, load) {
    const namespace = randomUUID();
    const clients = await Promise.all(cluster.routers.map(({ url }) => connect({ url, namespace })));
    try {
      const policy = { kind: "Policy", capability, strategy: strategies[strategy], backoff: "1ms" };
      await clients[0].config.apply([{ name: "policy.json", text: JSON.stringify(policy) }]);
      const order = agents.toSorted((a, b) => draw(seed, a.name) - draw(seed, b.name));
      for (const [index, { handler, ...card }] of order.entries()) {
        await clients[index % 2].serve({ ...card, capabilities: { [capability]: handler }, onError() {} });
      }
      // This has both routers read the roster.
      await Promise.all(clients.map((client) => client.tools()));
      const inputOf = (n) => ({
        n,
        luck: Object.fromEntries(agents.map(({ name }) => [name, draw(seed, n, name, "luck")])),
      });
      return await load((n, options) => clients[0].call(capability, inputOf(n), options));
    } finally {
      await Promise.all(clients.map((client) => client.close()));
    }
  }

  /** Gives each seed's result. */
  async function forEachSeed(atOnce, measure) {
    const results = [];
    let next = 0;
    const lane = async () => {
      for (let seed = ++next; seed <= seeds; seed = ++next) results[seed - 1] = await measure(seed);
    };
    await Promise.all(Array.from({ length: atOnce }, lane));
    return results;
  }

  return { trial, forEachSeed };
}

/** A bound holds for both figures, and says which way is the worst. */
export function medianAndWorst(name, values, worst, bound) {
  return [
    { name: `${name}, median`, value: percentile(values, 50), ...bound },
    { name: `${name}, worst`, value: worst(...values), ...bound },
  ];
}
