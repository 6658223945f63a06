import { pause } from "@agent-reach/protocol";
import { type Mesh, type PauseTarget, ReachError } from "agent-reach";
import { rule } from "../checks/rule.ts";
import type { Scene } from "../scene.ts";
import { agentNames } from "./fleet.ts";
import { capabilities } from "./policies.ts";

/** Pauses, drains, cancels and runs tasks again while the load lasts, and then keeps everything resumed. */
export async function operate(mesh: Mesh, scene: Scene): Promise<void> {
  const { world, plan } = scene;
  const deeds = Object.entries(deedsOf(mesh, scene)).filter(([feature]) => plan.uses(feature));
  const begun: Promise<unknown>[] = [];
  while (deeds.length > 0 && world.now < plan.loadEndsAt) {
    const [, deed] = world.random.pick(deeds);
    begun.push(deed().catch(onlyIfRefused));
    await pause(world.random.duration(20, 2000));
  }
  await Promise.all(begun);
  if (!plan.uses("pauses")) return;
  // A frozen replica may yet commit a pause whose caller gave it up and has resumed.
  const resumeAll = async () => Promise.all((await mesh.pauses()).map(({ target }) => mesh.resume(target)));
  setInterval(() => resumeAll().catch(onlyIfRefused), 1000);
}

function deedsOf(mesh: Mesh, { world, witness }: Scene): Record<string, () => Promise<unknown>> {
  const { random } = world;
  const recent = () => random.pick([...witness.tasks.values()].slice(-20))?.id ?? "none";
  const once = rule(world, "a dead letter is replayed once");
  return {
    async pauses() {
      const target = random.pick<PauseTarget>([
        { everything: true },
        { capability: random.pick(capabilities) },
        { agent: random.pick(agentNames) },
        { trace: recent() },
        { trace: recent() },
      ]);
      await mesh.pause(target);
      await pause(random.duration(5, 2000));
      await mesh.resume(target);
    },
    async drains() {
      const { instance, agent } = random.pick([...witness.claims.values()].slice(-5)) ?? {};
      // A drained orchestrator stays up and idle, so nothing here would start another.
      if (!agentNames.includes(agent) || random.chance(0.7)) return;
      world.fault("an agent is drained", instance);
      await mesh.drain(instance);
    },
    async reruns() {
      const trees = new Set([...witness.tasks.values()].map(({ record }) => witness.tasks.get(record.rootId)));
      const failed = random.pick([...trees].filter((root) => root?.record.error).slice(-3));
      if (failed && random.chance(0.5)) return mesh.retry(failed.id);
      if (random.chance(0.5)) return mesh.retry(recent());
      const id = random.pick((await mesh.deadLetters.list()).letters)?.id ?? "none";
      const replays = await Promise.all([1, 2].map(() => mesh.deadLetters.replay(id).catch(onlyIfRefused)));
      once(replays.includes(undefined), `${id} was replayed twice`);
    },
    cancels: () => mesh.task(recent()).cancel(),
    batches: () => mesh.batch("batch")[random.pick(["retryFailed", "retryFailed", "cancel", "forget"])](),
  };
}

/** It acts on stale knowledge and through outages, so the mesh may well say no. */
export function onlyIfRefused(error: unknown): undefined {
  if (!(error instanceof ReachError) || error.reason === "INTERNAL") throw error;
}
