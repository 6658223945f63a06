// That every deadlock is broken shows in all work ending. This is the other half, judged with none of the router's search.
import { RouterService } from "@agent-reach/protocol/router";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import { isFinal, type SeenTask } from "./witness.ts";

export function realDeadlocks({ world, witness, network, plan }: Scene): void {
  const must = rule(world, "no DEADLOCK without a cycle");
  witness.on("changed", (task: SeenTask, record, claim) => {
    if (!record || isFinal(record) || task.record.error?.reason !== "DEADLOCK" || task.record.cachedFrom) return;
    world.count("a deadlock is broken");
    if (plan.uses("policy changes")) return;
    const victim = { ...task, record, claim };
    const all = [...witness.tasks.values()].map((one) => (one === task ? victim : one));
    const unfinished = all.filter((one) => !isFinal(one.record));
    const waits = new Map(unfinished.map((one) => [one, waitsOf(one, unfinished, plan)]));
    must(isOnCycle(victim, onlyStuck(waits)), `${task.id} was not stuck: ${task.record.error.message}`);
  });
  world.counts.set("a deadlock is broken", 0);

  network.tap(RouterService.method.exchange, {
    response({ refusals }, call) {
      for (const { ref, error } of refusals.filter(({ error }) => error.reason === "DEADLOCK")) {
        const { id, parent, orderingKey, dependsOn } = witness.submitted(call, ref);
        const above = (at?: string): SeenTask[] =>
          at ? [witness.tasks.get(at), ...above(witness.tasks.get(at).record.parentId)] : [];
        const blocks = ({ record }: SeenTask) => record.orderingKey === orderingKey || dependsOn.includes(record.id);
        must(above(parent?.taskId).some(blocks), `${id} waits for nothing above it: ${error.message}`);
      }
    },
  });
}

/** For each task, groups of which it needs one member each to end. */
type Waits = Map<SeenTask, SeenTask[][]>;

function waitsOf(task: SeenTask, unfinished: SeenTask[], { policies }: Scene["plan"]): SeenTask[][] {
  const { id, state, capability, orderingKey, dependsOn = [], wait } = task.record;
  if (state === "queued" && !task.claim) {
    const holders = unfinished.filter(({ claim }) => claim?.capability === capability);
    return holders.length >= policies.of[capability]?.concurrency ? [holders] : [];
  }
  const first = orderingKey && unfinished.find(({ record }) => record.orderingKey === orderingKey);
  // The load's handlers wait for all the children that they call.
  const isNeeded = (other: SeenTask) =>
    (other.record.parentId === id && other.request?.spec.labels.awaited !== "no") ||
    (other === first && other !== task) ||
    dependsOn.includes(other.id) ||
    (wait?.reason === "shared_run" && wait.taskIds.includes(other.id));
  return unfinished.filter(isNeeded).map((other) => [other]);
}

function onlyStuck(waits: Waits): Waits {
  const held = [...waits].map(([task, groups]) => [task, groups.filter((all) => all.every((one) => waits.has(one)))]);
  const left: Waits = new Map(held.filter(([, groups]) => groups.length > 0));
  return left.size === waits.size ? left : onlyStuck(left);
}

function isOnCycle(task: SeenTask, stuck: Waits): boolean {
  const reached = new Set(stuck.get(task)?.flat());
  for (const other of reached) for (const next of stuck.get(other).flat()) reached.add(next);
  return reached.has(task);
}
