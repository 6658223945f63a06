import { pause } from "@agent-reach/protocol";
import type { Mesh } from "agent-reach";
import { startChecks } from "./checks/all.ts";
import { trackLeaks } from "./checks/leaks.ts";
import { rule } from "./checks/rule.ts";
import { isFinal, Witness } from "./checks/witness.ts";
import { scheduleFaults } from "./faults.ts";
import { agentProgram } from "./load/agent.ts";
import { callerProgram } from "./load/caller.ts";
import { Jobs } from "./load/jobs.ts";
import { operate } from "./load/operator.ts";
import { answerQuestions } from "./load/people.ts";
import { apply, keepChanging } from "./load/policies.ts";
import { randomLoad } from "./load/random-load.ts";
import { orchestratorProgram } from "./load/workflow.ts";
import { Cluster } from "./mesh/cluster.ts";
import { drawPlan, type Plan } from "./plan.ts";
import type { Scene } from "./scene.ts";
import { Channel } from "./world/channel.ts";
import { Network } from "./world/network.ts";
import { Supervised } from "./world/supervised.ts";
import { World } from "./world/world.ts";

/** Work is stuck when no task has changed for this long, which is more than any wait that the load asks for. */
const stuckMs = 30_000;

/** A run whose load and faults are written out. The checks are the same. */
export interface Scenario {
  plan?: Partial<Plan>;
  /** Runs in a caller, once every capability is offered. */
  play(mesh: Mesh, scene: Scene): Promise<unknown>;
}

/** Runs one seed to its end, or to the first violation. */
export async function simulate(seed: number, scenario?: Scenario): Promise<Scene> {
  const world = new World(seed);
  const plan = { ...drawPlan(world, scenario !== undefined), ...scenario?.plan };
  const network = new Network(world);
  Channel.network = network;
  const cluster = new Cluster(network, plan);
  apply(plan.policies, plan.routings[0], cluster.database);
  const witness = new Witness(network, cluster.store, plan.namespace);
  const scene: Scene = { world, plan, network, cluster, witness, agents: [], orchestrators: [], callers: [] };
  startChecks(scene);

  const load = scenario?.play ?? randomLoad(new Jobs(world.random, plan));
  for (const [index, member] of plan.fleet.entries()) {
    scene.agents.push(new Supervised(network, `agent${index}`, agentProgram(scene, member)));
  }
  for (let index = 0; index < (plan.uses("workflows") ? 2 : 0); index++) {
    scene.orchestrators.push(new Supervised(network, `orchestrator${index}`, orchestratorProgram(scene)));
  }
  for (let index = 0; index < (scenario ? 1 : plan.callers); index++) {
    scene.callers.push(new Supervised(network, `caller${index}`, callerProgram(scene, load)));
  }
  const staff = [new Supervised(network, "operator", callerProgram(scene, operate))];
  if (plan.uses("questions")) staff.push(new Supervised(network, "person", callerProgram(scene, answerQuestions)));
  scheduleFaults(scene);
  keepChanging(scene);
  world.director.after(0, () => windDown(scene, [...scene.agents, ...scene.orchestrators, ...scene.callers, ...staff]));
  await world.run();
  return scene;
}

/** Once the load and the faults have stopped, all work must end; once the clients have left, nothing may remain. */
async function windDown(scene: Scene, clients: Supervised[]): Promise<void> {
  const { world, plan, witness } = scene;
  const leaks = trackLeaks(scene);
  let changedAt = 0;
  witness.on("changed", () => {
    changedAt = world.now;
  });
  const unfinished = async () => [
    ...[...witness.tasks.values()]
      .filter(({ record, archived }) => !isFinal(record) || (record.onComplete && !archived))
      .map(({ id, record }) => `${id} (${record.state} ${record.wait?.reason ?? ""})`),
    ...witness.awaited,
  ];
  const untilNone = async (name: string, list: () => Promise<string[]>) => {
    const since = world.now;
    while ((await list()).length > 0 && world.now - Math.max(since, changedAt) < stuckMs) await pause(250);
    const left = await list();
    rule(world, name)(left.length === 0, `${left.length} left: ${left.slice(0, 10).join(", ")}`);
  };

  await pause(plan.loadEndsAt);
  await untilNone("all work ends", unfinished);
  rule(world, "work is done")(witness.claims.size > 0, "no task was ever taken, so the run shows nothing");
  for (const client of clients) client.retire();
  await untilNone("nothing leaks", leaks);
  world.stop();
}
