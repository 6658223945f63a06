import { pause } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { PermanentError, RetryAfterError, type Task } from "agent-reach";
import { currentTask } from "../../../packages/sdk/src/connection/current-task.ts";
import type { Scene } from "../scene.ts";
import type { Program } from "../world/supervised.ts";
import { connectTo, patiently } from "./connect.ts";
import { makeMoves } from "./durable-handler.ts";
import type { Member } from "./fleet.ts";
import type { Script } from "./jobs.ts";
import { capabilities } from "./policies.ts";

/** An agent on the real SDK, whose handlers act out their inputs. */
export function agentProgram(scene: Scene, { card, concurrency, failureChance }: Member): Program {
  const { world, plan, cluster, witness, network } = scene;

  async function handler(script: Script, task: Task) {
    const fence = currentTask(plan.namespace)?.fence as string;
    const stopped = witness.handlerStarted(fence, task);
    try {
      if (world.random.chance(failureChance)) throw new Error("as is its habit");
      if (script.stages) await makeMoves(scene, script.stages, task, witness.claims.get(fence));
      // An `onComplete` gets an outcome, and no script.
      if (script.acts) await perform(script, task);
      return { fence };
    } catch (error) {
      // A stack names this machine's paths, which would reach the trace and its digest.
      throw Object.assign(error, { stack: "" });
    } finally {
      stopped();
    }
  }

  return async (process) => {
    if (plan.uses("no await-start") && world.random.chance(0.5)) {
      // To the router it is then an agent on bare stubs, which starts a handler on sight.
      network.tap(AgentService.method.attach, {
        request: ({ hello }, { client }) => client === process && hello?.features.splice(0),
      });
    }
    const mesh = await connectTo(cluster.addresses(), plan.namespace, card.name);
    const offered = Object.fromEntries(capabilities.map((each) => [each, { handler, idempotent: each === "safe" }]));
    const agent = await patiently(() =>
      mesh.serve({ ...card, concurrency, capabilities: offered, drainOnSigterm: false }),
    );
    void agent.closed.then((reason) => reason === "drained" && network.kill(process));
    return () => mesh.close({ timeoutMs: world.random.pick([0, 100, 2000]) });
  };
}

async function perform({ acts, children = [] }: Script, task: Task): Promise<void> {
  const { ms, end, deaf, afterMs, tokens } = acts[Math.min(task.attempt, acts.length) - 1];
  await Promise.allSettled(
    children.map(({ awaited, capability, input, options }) =>
      awaited
        ? task.call(capability, input, options)
        : task.submit(capability, input, { ...options, labels: { awaited: "no" } }),
    ),
  );
  if (tokens) task.usage({ inputTokens: tokens });
  if (ms > 200) task.progress(ms);
  if (ms > 0) await pause(ms, deaf ? undefined : task.signal);
  if (end === "hang") await pause(2 ** 30, task.signal);
  if (!deaf) task.signal.throwIfAborted();
  if (end === "decline") task.decline("as scripted");
  if (end === "defer") throw new RetryAfterError({ afterMs });
  if (end === "throw") throw new Error("as scripted");
  if (end === "refuse") throw new PermanentError("as scripted");
}
