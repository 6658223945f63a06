import { AgentService } from "@agent-reach/protocol/agent";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

export function pauses({ world, witness, network }: Scene): void {
  const must = rule(world, "nothing starts while it is paused");
  const pauseOf = (kind: string, name = "") => witness.pauses.find((one) => one.kind === kind && one.name === name);
  /** A task of a paused trace is taken, and must then be handed back. */
  const pausedAt = new Map<string, number | undefined>();
  witness.on("claimed", ({ task, fence, capability, agent }: SeenClaim) => {
    if (witness.pauses.length === 0) return;
    const found = pauseOf("everything") ?? pauseOf("capability", capability) ?? pauseOf("agent", agent);
    must(!found, `${task.id} is taken under a pause of ${found?.kind} ${found?.name}`);
    pausedAt.set(fence, pauseOf("trace", task.record.traceId)?.at);
  });
  network.tap(AgentService.method.attach, {
    response({ assignments }) {
      for (const { taskId, fence, traceId } of assignments) {
        const at = pausedAt.get(fence);
        if (at) must(pauseOf("trace", traceId)?.at !== at, `${taskId} is assigned while its trace is paused`);
      }
    },
  });
}

export function deadLetters({ world, witness, cluster, plan }: Scene): void {
  const must = rule(world, "a failure that nobody handles is a dead letter");
  const ended: SeenTask[] = [];
  witness.on("ended", (task) => ended.push(task));
  cluster.store.listeners.push(async () => {
    for (const { id, record, claims } of ended.splice(0)) {
      const { state, error, parentId } = record;
      // Whether a handler ran is then more than the router can know.
      const gaveUp = ["NO_AGENT", "CIRCUIT_OPEN"].includes(error?.reason);
      if (gaveUp && claims.length > 0) continue;
      const due = error?.reason === "OUTCOME_UNKNOWN" || (!parentId && !gaveUp && /failed|timed_out/.test(state));
      const query = { scores: [{ index: "dead-letters", member: id }] };
      const [listed] = (await cluster.store.direct.read(plan.namespace, query)).scores;
      must(due === (listed !== undefined), `${id} ended ${state}, and is ${due ? "no" : "a"} dead letter`);
    }
  });
}
