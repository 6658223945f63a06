// A rolling restart, as a deploy makes one: SIGTERM, a new process, and no next step until that is ready.
import { setTimeout as sleep } from "node:timers/promises";
import { orchestrators, routers } from "./layout.mjs";
import { now } from "./log.mjs";
import { seeded } from "./random.mjs";

const readyPatienceMs = 60_000;
/** For the load to reach a new replica, and a balancer to see that it is ready. */
const settleMs = 2_000;

/** The replicas that restart together. Rounds take turns: every service at once, as Helm does it, and one after another. */
function stepsOf(round, services, random) {
  const inOrder = random.shuffled(services).map((replicas) => random.shuffled(replicas));
  if (round % 2 === 0) return inOrder.flat().map((name) => [name]);
  return [0, 1].map((place) => inOrder.map((replicas) => replicas[place]));
}

/** Goes on for `seconds`, and at least until every replica has been restarted. */
export async function restartInTurn({ seed, seconds }, { layout, cluster, log, say }) {
  const { registries, hubs, bridges, gateways } = layout;
  const services = [registries, hubs, routers, orchestrators, bridges, gateways];
  const random = seeded(seed, "restarts");
  const until = now() + seconds * 1000;

  async function restart(target) {
    const member = cluster.members[target];
    const from = now();
    await member.drain();
    await member.revive();
    for (; !(await fetch(`${member.httpUrl()}/readyz`, { method: "HEAD" })).ok; await sleep(100)) {
      if (now() > from + readyPatienceMs) throw new Error(`${target} did not become ready after its restart`);
    }
    log("restart", { target, from });
  }

  await sleep(settleMs);
  for (let round = 1; ; round++) {
    for (const step of stepsOf(round, services, random)) {
      if (round > 1 && now() > until) return;
      say(`restart ${step.join(", ")}`);
      await Promise.all(step.map(restart));
      await sleep(settleMs);
    }
  }
}
