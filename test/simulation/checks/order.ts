import { RouterService } from "@agent-reach/protocol/router";
import { Priority } from "@agent-reach/protocol/task";
import { clockSlackMs } from "../mesh/store-server.ts";
import type { Scene } from "../scene.ts";
import { longestHoldMs } from "./leeway.ts";
import { rule } from "./rule.ts";
import { isFinal, type SeenClaim, type SeenTask } from "./witness.ts";

export function orderingKeys({ world, witness, network }: Scene): void {
  const must = rule(world, "one at a time and in order");
  const lines = new Map<string, SeenTask[]>();
  const refused = new Set<string>();
  const lineOf = ({ request }: SeenTask) => lines.get(request?.spec.orderingKey) ?? [];
  network.tap(RouterService.method.exchange, {
    response({ refusals, duplicates }, call) {
      const final = refusals.filter(({ error }) => error.reason !== "UNAVAILABLE");
      for (const { ref } of [...final, ...duplicates]) refused.add(witness.submitted(call, ref).id);
    },
  });
  witness.on("stored", (task: SeenTask) => {
    const { orderingKey, labels, parent } = task.request?.spec ?? {};
    if (!orderingKey) return;
    // One router may store, from a stream that was given up, what another has refused.
    if (!parent && !task.record.retryOf && !refused.has(task.id)) {
      const isLater = ({ request: { spec } }: SeenTask) =>
        spec.labels.caller === labels.caller && Number(spec.labels.number) > Number(labels.number);
      const later = lineOf(task).find(isLater);
      must(!later, `${task.id} is stored behind ${later?.id}, which its caller submitted after it`);
    }
    lines.set(orderingKey, [...lineOf(task), task]);
  });
  witness.on("claimed", ({ task }: SeenClaim) => {
    const first = lineOf(task).find(({ record }) => !isFinal(record));
    if (first) must(first === task, `${task.id} is taken while ${first.id} is ahead of it on its key`);
  });
}

export function dependencies({ world, witness }: Scene): void {
  const must = rule(world, "dependencies come first");
  const neededBy = ({ request }: SeenTask) => (request?.spec.dependsOn ?? []).map((id) => witness.tasks.get(id));
  const mustBeMet = (task: SeenTask) => {
    for (const { id, record } of neededBy(task)) {
      must(record.state === "succeeded", `${task.id} goes ahead while ${id} is ${record.state}`);
    }
  };
  witness.on("claimed", ({ task }: SeenClaim) => mustBeMet(task));
  witness.on("ended", (task: SeenTask) => {
    if (task.record.state === "succeeded") mustBeMet(task);
    if (task.record.error?.reason !== "DEPENDENCY_FAILED") return;
    const failed = neededBy(task).some(({ record }) => isFinal(record) && record.state !== "succeeded");
    must(failed, `${task.id} blames a dependency, and none has failed`);
  });
}

export function onComplete({ world, witness }: Scene): void {
  const must = rule(world, "onComplete is called once");
  const called = new Set<string>();
  witness.on("stored", (sequel: SeenTask) => {
    if (sequel.record.capability !== "after" || sequel.record.retryOf) return;
    const { id, state, output } = JSON.parse(sequel.input);
    const task = witness.tasks.get(id);
    must(!called.has(id), `${id} has a second onComplete, ${sequel.id}`);
    must(isFinal(task.record) && task.record.state === state, `${id} is ${task.record.state}, and reported ${state}`);
    must(JSON.stringify(output) === task.output, `${id} is reported with another output`);
    called.add(id);
  });
  witness.on("changed", ({ id, archived, request, record }: SeenTask) => {
    if (!archived || !request?.spec.onComplete) return;
    // One that takes an earlier run's result has been reported by that run.
    must(
      called.has(id) === !record.reusedFrom,
      `${id} moved to history with ${called.has(id) ? "an" : "no"} onComplete`,
    );
  });
}

/** A replica that has heard nothing of a queue finds it within a second. */
const noticedMs = 1500;
const patience = 10;

export function priorities(scene: Scene): void {
  const { world, witness, plan } = scene;
  const must = rule(world, "highest priority first, and equals in order");
  const queued = new Map<SeenTask, number>();
  const levelOf = ({ request }: SeenTask) => request?.spec.priority || Priority.NORMAL;
  // A task that waits for a preferred instance holds up none that prefers another.
  const demandOf = ({ record }: SeenTask) => JSON.stringify([record.capability, record.selector, record.preference]);
  const overtakes = new Map<string, number>();
  witness.on("changed", (task: SeenTask) => {
    if (task.record.state !== "queued" || task.claim) queued.delete(task);
    else if (!queued.has(task)) queued.set(task, world.now);
  });
  witness.on("claimed", ({ task, instance }: SeenClaim) => {
    const [level, demand] = [levelOf(task), demandOf(task)];
    const rivals = [...queued].filter(([other]) => !other.claim && demandOf(other) === demand);
    const sentAt = task.request?.firstSentAt - clockSlackMs;
    const [older] = rivals.find(([other]) => levelOf(other) === level && other.storedAt < sentAt) ?? [];
    must(!older, `${task.id} is taken before ${older?.id}, which is older`);

    const isReady = (other: SeenTask, since: number) =>
      world.now - since > noticedMs + longestHoldMs(scene, other, instance);
    const [higher] = rivals.find(([other, since]) => levelOf(other) < level && isReady(other, since)) ?? [];
    if (!higher || world.lastFaultAt >= 0 || plan.uses("pauses")) return;
    const queue = demand + level;
    overtakes.set(queue, (overtakes.get(queue) ?? 0) + 1);
    const above = [...witness.claims.values()].filter((claim) => levelOf(claim.task) < level).length;
    must((overtakes.get(queue) - 1) * patience <= above, `${task.id} is taken out of turn, before ${higher.id}`);
  });
}
