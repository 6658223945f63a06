// A JetStream cluster of real servers on loopback.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "nats";
import { allOrNone, freePort, startNats } from "./servers.mjs";

const WAIT_MS = 90_000;

/**
 * `members` are as `startNats` gives them, named `nats-1` and so on, and `url` lists them all. `args` go to each.
 * The cluster outlasts the loss of one member in three, so await `whole()` after one is back and before the next goes.
 */
export async function startNatsCluster({ size = 3, args = [] } = {}) {
  const routes = [];
  while (routes.length < size) routes.push(`nats://127.0.0.1:${await freePort()}`);
  const members = await allOrNone(
    routes.map(async (route, i) => {
      const name = `nats-${i + 1}`;
      const own = ["--name", name, "--cluster_name", "reach", "--cluster", route, "--routes", routes.join(",")];
      return Object.assign(await startNats({ args: [...own, ...args] }), { name });
    }),
  );
  const url = members.map((member) => member.url).join(",");
  const stop = () => Promise.all(members.map((member) => member.stop()));

  /** Asks until `question` gives something. An election, or a member that is away, only makes it ask again. */
  async function until(what, question) {
    for (const deadline = Date.now() + WAIT_MS; ; await sleep(250)) {
      let nats;
      try {
        nats = await connect({ servers: url.split(","), timeout: 2000 });
        const answer = await question((await nats.jetstreamManager({ timeout: 2000, checkAPI: false })).streams);
        if (!answer) throw new Error("not yet");
        return answer;
      } catch (cause) {
        if (Date.now() > deadline) throw new Error(`waited ${WAIT_MS} ms for ${what}`, { cause });
      } finally {
        await nats?.close();
      }
    }
  }

  // Nothing else shows that the cluster has a leader, and that this knows of every member.
  await until("the JetStream cluster to form", async (streams) => {
    await streams.add({ name: "formed", storage: "memory", num_replicas: size });
    return streams.delete("formed");
  }).catch(async (error) => {
    await stop();
    throw error;
  });

  const isWhole = ({ config, cluster }) =>
    cluster?.leader && (cluster.replicas ?? []).filter(({ current }) => current).length === config.num_replicas - 1;
  return {
    url,
    members,
    stop,

    /** The member that leads the first stream whose name holds `part`, such as "notices" or "progress". */
    leaderOf: (part) =>
      until(`a leader of the stream of ${part}`, async (streams) => {
        const name = (await streams.names().next()).find((candidate) => candidate.includes(part));
        const { cluster } = await streams.info(name);
        return members.find((member) => member.name === cluster?.leader);
      }),

    /** Resolves once every stream has a leader, and all its other copies have caught up. */
    whole: () =>
      until("every stream's copies to catch up", async (streams) => {
        const names = await streams.names().next();
        return (await Promise.all(names.map((name) => streams.info(name)))).every(isWhole);
      }),
  };
}
