// A leaked slot loses no work and breaks no limit, so it shows only when all the slots are asked for.
import { setTimeout as sleep } from "node:timers/promises";
import { agentSlots, agents, capabilities } from "./layout.mjs";
import { Jobs } from "./load/jobs.mjs";
import { now } from "./log.mjs";

const ofAgents = agents.map((agent) => ({ name: agent, slots: agentSlots, capability: "chaos.plain", agent }));
const ofPolicies = Object.entries(capabilities)
  .filter(([, { concurrency }]) => concurrency)
  .map(([capability, { concurrency }]) => ({ name: capability, slots: concurrency, capability }));

/** Fills every agent, and then every concurrency limit, with tasks that run until they are canceled. */
export async function fillAllSlots({ meshes, log, evidence, catchUp, patienceMs }) {
  const senders = meshes.map((mesh) => new Jobs(mesh, log));
  for (const pools of [ofAgents, ofPolicies]) {
    const works = pools.flatMap(({ name, slots, capability, agent }) =>
      Array.from({ length: slots }, (_, slot) => ({
        job: `capacity.${name}.${slot + 1}`,
        capability,
        input: { plan: ["hang"] },
        options: { agent },
      })),
    );
    const stored = await Promise.all(works.map((work, index) => senders[index % senders.length].submit(work)));
    const allRun = () => works.every(({ job }) => evidence.job(job).runs.length > 0);
    for (const deadline = now() + patienceMs; !allRun() && now() < deadline; await sleep(100)) await catchUp();
    for (const { job } of works) if (evidence.job(job).runs.length === 0) log("no-slot", { job });
    const ended = stored.filter(Boolean).flatMap((each) => [senders[0].cancel(each), each.ended]);
    await Promise.race([Promise.all(ended), sleep(patienceMs)]);
  }
}
