import { randomUUID } from "node:crypto";
import { Channel, fromFailure, pause, toPayload } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import type { Scene } from "../scene.ts";
import { patiently } from "./connect.ts";
import type { Script } from "./jobs.ts";

/**
 * Sends one Submit to two replicas at about the same time, as a client on bare stubs might, and gives the ids that
 * were stored. Its tasks may depend on each other in any order, and so may form a cycle.
 */
export async function submitTwice({ plan, world, cluster }: Scene, script: Script): Promise<string[]> {
  const { random } = world;
  const ids = Array.from({ length: plan.uses("graphs") ? random.integer(2, 4) : 1 }, () => randomUUID());
  const tasks = ids.map((id, number) => ({
    id,
    capability: "plain",
    input: toPayload(JSON.stringify({ name: script.name, acts: script.acts })),
    labels: { caller: ids[0], number: String(number) },
    dependsOn: random.some(ids, 0.25).filter((other) => other !== id),
    orderingKey: plan.uses("ordering keys") && random.chance(0.5) ? "root1" : "",
  }));
  const options = { principal: { namespace: plan.namespace, identity: "bare" }, timeoutMs: 5000 };
  const send = async () => {
    await pause(random.duration(1, 100));
    const channel = new Channel("the router", cluster.addresses()[0]);
    const { results } = await channel.unary(RouterService.method.submit, { tasks }, options);
    const failed = results.find(({ error }) => error && error.reason !== "DEADLOCK");
    if (failed) throw fromFailure(failed.error);
    return results.filter(({ error }) => !error).map(({ taskId }) => taskId);
  };
  const [stored] = await Promise.all([patiently(send), patiently(send)]);
  return stored;
}
