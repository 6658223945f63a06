// The promises of docs/routing.md about who starts a task. Those about how long it may wait are in promptness.ts.
import { canaryVersion } from "../load/fleet.ts";
import { clockSlackMs } from "../mesh/store-server.ts";
import type { Scene } from "../scene.ts";
import { epochMs } from "../world/world.ts";
import {
  attachedInstances,
  badAttemptsOf,
  defaultPatienceMs,
  isQuiet,
  isSelected,
  learnedMs,
  mayBeAway,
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

/** From a claim until the store says that its session has moved. */
const moveMs = 500;

/** Between moves, two of its tasks may be apart only if one of them could not have gone where the other did. */
export function sessions(scene: Scene): void {
  const { world, witness } = scene;
  const must = rule(world, "a session stays on its instance");
  const all = new Map<
    string,
    { homes: Set<string>; movedAt: number; starts: { claim: SeenClaim; suited: string[] }[] }
  >();
  onStart(scene, (claim) => {
    const { task, instance, capability } = claim;
    const name = sessionOf(task);
    if (!name) return undefined;
    const session = all.get(name) ?? { homes: new Set(), movedAt: -1, starts: [] };
    all.set(name, session);
    const isRolledBack = (id: string) =>
      witness.cards.get(id).version === canaryVersion && witness.rollbacks.some((one) => one.capability === capability);
    const hasWaited = routingsFor(scene, task).some(
      ({ patienceMs = defaultPatienceMs }) =>
        world.now - (task.record.createdAt - epochMs) >= patienceMs - clockSlackMs,
    );
    const mayLose = (id: string) =>
      !surelySuits(scene, task, id) || isRolledBack(id) || (hasWaited && mayBeAway(scene, task, id));
    const passedOver = [...session.homes].filter((id) => id !== instance && isSelected(scene, task.record, id));
    if (!isQuiet(scene) || passedOver.some(mayLose))
      Object.assign(session, { movedAt: world.now + moveMs, starts: [] });
    session.homes.add(instance);
    const suited = attachedInstances(scene).filter((id) => surelySuits(scene, task, id) && !mayLose(id));
    return () => {
      // One that was queued before a move still goes to the instance that it waited for.
      if (task.storedAt <= session.movedAt || !isQuiet(scene)) return;
      for (const { claim: other } of session.starts.filter((start) => start.suited.includes(instance))) {
        const detail = `${task.id} starts on ${instance}, and ${other.task.id} did on ${other.instance}`;
        if (suited.includes(other.instance)) must(other.instance === instance, detail);
      }
      session.starts.push({ claim, suited });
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
    const canTake = (id: string) => !isNew(id) && surelySuits(scene, task, id) && !mayBeAway(scene, task, id);
    if (!attachedInstances(scene).some(canTake)) return undefined;
    const { at: appliedAt } = plan.routings.findLast(({ at }) => at <= takenAt);
    const isOver = witness.rollbacks.some(
      (one) =>
        one.capability === capability && one.at > appliedAt + (appliedAt && learnedMs) && one.at < takenAt - 1000,
    );
    // A session comes before a canary, but not before its rollback.
    const must = isOver ? rollbacks : !sessionOf(task) && badAttemptsOf(task).length > 0 ? retries : undefined;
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
