// The promises of docs/routing.md about who starts a task. Those about how long it may wait are in promptness.ts.
import { canaryVersion } from "../load/fleet.ts";
import type { Scene } from "../scene.ts";
import {
  attachedInstances,
  badAttemptsOf,
  isQuiet,
  learnedMs,
  passes,
  routingsFor,
  sessionOf,
  surelySuits,
} from "./leeway.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

/** The handler may start long after, when the record, the policy and the fleet have all moved on. */
function onStart({ witness }: Scene, prepare: (claim: SeenClaim) => (() => void) | undefined): void {
  const judges = new WeakMap<SeenClaim, () => void>();
  witness.on("claimed", (claim) => judges.set(claim, prepare(claim)));
  witness.on("started", (claim) => judges.get(claim)?.());
}

export function filtered(scene: Scene): void {
  const must = rule(scene.world, "no instance that a filter excludes starts a task");
  onStart(scene, ({ task, instance, takenAt }) => () => {
    const routings = routingsFor(scene, task, takenAt);
    if (!routings.every(({ strategy }) => strategy?.filter)) return;
    must(
      routings.some((routing) => passes(scene, routing, task, instance)),
      `${task.id} starts on ${instance}`,
    );
  });
}

/** Two of its tasks may be apart only if one of them could not have gone where the other did. */
export function sessions(scene: Scene): void {
  const { world, witness } = scene;
  const must = rule(world, "a session stays on its instance");
  const starts = new Map<string, { claim: SeenClaim; suited: string[] }[]>();
  onStart(scene, (claim) => {
    const { task, instance } = claim;
    const session = sessionOf(task);
    if (!session) return undefined;
    const isRolledBack = (id: string) =>
      witness.cards.get(id).version === canaryVersion &&
      witness.rollbacks.some(({ capability }) => capability === claim.capability);
    const suited = attachedInstances(scene).filter((id) => surelySuits(scene, task, id) && !isRolledBack(id));
    return () => {
      const earlier = (starts.get(session) ?? []).filter((start) => isQuiet(scene, start.claim.takenAt));
      starts.set(session, [...earlier, { claim, suited }]);
      for (const { claim: other } of earlier.filter((start) => start.suited.includes(instance))) {
        if (!suited.includes(other.instance)) continue;
        must(
          other.instance === instance,
          `${task.id} starts on ${instance}, and ${other.task.id} did on ${other.instance}`,
        );
      }
    };
  });
}

export function canaries(scene: Scene): void {
  const { world, witness, plan } = scene;
  const retries = rule(world, "a retry is not the canary's");
  const rollbacks = rule(world, "a canary that was rolled back gets no work");
  const isNew = (id: string) => witness.cards.get(id).version === canaryVersion;
  onStart(scene, ({ task, instance, capability, takenAt }) => {
    const [{ canary }, ...later] = routingsFor(scene, task);
    if (!canary || later.length > 0 || takenAt < learnedMs || !isQuiet(scene)) return undefined;
    if (!attachedInstances(scene).some((id) => !isNew(id) && surelySuits(scene, task, id))) return undefined;
    const { at: appliedAt } = plan.routings.findLast(({ at }) => at <= takenAt);
    const isOver = witness.rollbacks.some(
      (one) =>
        one.capability === capability && one.at > appliedAt + (appliedAt && learnedMs) && one.at < takenAt - 1000,
    );
    // A session comes first, and nobody waits for an instance that is paused or behind an open breaker.
    const isBound =
      sessionOf(task) || plan.uses("pauses") || plan.uses("policy changes") || plan.policies.of[capability]?.breaker;
    const must = isOver ? rollbacks : !isBound && badAttemptsOf(task).length > 0 ? retries : undefined;
    return () => must?.(!isNew(instance), `${task.id} starts on ${instance}`);
  });
}

/** Far more than one for each cause: a pause, a session that has just begun, a policy that has changed. */
const maxHandBacks = 20;

export function handBacks({ world, witness }: Scene): void {
  const must = rule(world, "no task is handed back and forth");
  const counts = new Map<SeenTask, number>();
  witness.on("unclaimed", ({ task, outcome }: SeenClaim) => {
    counts.set(task, outcome ? 0 : (counts.get(task) ?? 0) + 1);
    if (!outcome) must(counts.get(task) <= maxHandBacks, `${task.id} was taken ${counts.get(task)} times in vain`);
  });
}
