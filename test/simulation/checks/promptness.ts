import { canaryVersion } from "../load/fleet.ts";
import type { Scene } from "../scene.ts";
import {
  attachedInstances,
  isQuiet,
  isSelected,
  longestHoldMs,
  passes,
  routingsFor,
  sessionOf,
  surelySuits,
} from "./leeway.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

const lookMs = 100;
/** Time for a replica's polls to make up for any lost message, and for the commits that follow. */
const overdueMs = 3500;

/** While nothing but the bus fails, whatever is due gets done soon. That all work ends would not show a long stall. */
export function promptness(scene: Scene): void {
  const { world, witness, plan } = scene;
  const must = rule(world, "what is due happens soon");
  const mustDespite = rule(world, "a preference holds a task no longer than stated");
  const ended = (id: string | undefined) => witness.tasks.get(id)?.endedAt !== undefined;
  const unfinished = new Set<SeenTask>();
  const working = new Set<SeenClaim>();
  witness.on("stored", (task) => unfinished.add(task)).on("ended", (task) => unfinished.delete(task));
  witness.on("started", (claim) => working.add(claim)).on("stopped", (claim) => working.delete(claim));
  const lastFences = new Map<string, string>();
  /** Every instance that may have come to have the session. */
  const sessionHomes = new Map<string, Set<string>>();
  witness.on("claimed", ({ task, instance, fence }: SeenClaim) => {
    lastFences.set(instance, fence);
    const session = sessionOf(task);
    if (session) sessionHomes.set(session, (sessionHomes.get(session) ?? new Set()).add(instance));
  });

  function* dueOf(task: SeenTask): Generator<string> {
    const { record, claim } = task;
    const { wait, orderingKey, dependsOn = [] } = record;
    if (ended(record.parentId)) yield "outlives its parent";
    if (record.deadline < Date.now()) yield "outlives its total timeout";
    if (wait?.until < Date.now()) yield `waits past the end of its ${wait.reason}`;
    if (wait?.reason === "dependency" && dependsOn.every(ended)) yield "waits for dependencies that have ended";
    if (["children", "shared_run"].includes(wait?.reason) && wait.taskIds.some(ended)) yield "waits for an ended task";
    if (wait?.reason === "paused" && witness.pauses.length === 0) yield "waits for a pause that is over";
    if (wait?.reason === "order" && [...unfinished].find((one) => one.record.orderingKey === orderingKey) === task) {
      yield "is first on its key, and waits for its turn";
    }
    if (claim && !claim.hasSuspended && world.now - claim.takenAt > record.timeoutMs) yield "outruns its timeout";
  }

  /** Each with how long its preferences may hold it there. */
  function* chancesOf(task: SeenTask, attached: string[], idle: string[]): Generator<[string, number]> {
    const { record, claim } = task;
    if (record.state !== "queued" || claim || isRestrained(record.capability)) return;
    const routings = routingsFor(scene, task);
    const selected = attached.filter((id) => isSelected(scene, record, id));
    const possible = selected.filter((id) => routings.some((routing) => passes(scene, routing, task, id)));
    const suited = possible.filter((id) => surelySuits(scene, task, id));
    // Under `adaptive`, one that does far worse gets only one task in the time of its hold.
    const since = (id: string) =>
      routings.some(({ strategy }) => strategy === "adaptive") ? ` after ${lastFences.get(id)}` : "";
    if (suited.length > 0 && possible.every((id) => idle.includes(id))) {
      yield [`is queued while all idle: ${possible.map((id) => id + since(id))}`, longestHoldMs(scene, task)];
    }
    const homes = [...(sessionHomes.get(sessionOf(task)) ?? [])].filter((id) => possible.includes(id));
    const isNew = (id: string) => witness.cards.get(id).version === canaryVersion;
    const sparesCanary = routings.some(({ canary }) => canary) && !possible.every(isNew);
    for (const id of suited.filter((one) => idle.includes(one))) {
      if (homes.some((home) => home !== id) || (sparesCanary && isNew(id))) continue;
      yield [`is queued while ${id} idles${since(id)}`, longestHoldMs(scene, task, id)];
    }
  }

  function isRestrained(capability: string): boolean {
    const { concurrency = Infinity, rate, shares, breaker } = plan.policies.of[capability] ?? {};
    const current = [...unfinished].filter(({ claim }) => claim?.capability === capability).length;
    return Boolean(
      rate || shares || breaker || current >= concurrency || witness.pauses.length > 0 || plan.uses("policy changes"),
    );
  }

  function* due(): Generator<[what: string, heldMs: number]> {
    const busy = new Set([...working, ...[...unfinished].map(({ claim }) => claim)].map((claim) => claim?.instance));
    const attached = attachedInstances(scene);
    const idle = attached.filter((id) => !busy.has(id));
    for (const task of unfinished) {
      for (const what of dueOf(task)) yield [`${task.id} ${what}`, 0];
      for (const [what, heldMs] of chancesOf(task, attached, idle)) yield [`${task.id} ${what}`, heldMs];
    }
    for (const { task, fence, endedAt, signal } of working) {
      if (endedAt !== undefined && !signal.aborted) yield [`${task.id} is not told that attempt ${fence} is over`, 0];
    }
  }

  let deadlines = new Map<string, { since: number; heldMs: number }>();
  world.director.after(0, () =>
    setInterval(() => {
      const pending = isQuiet(scene) ? [...due()] : [];
      deadlines = new Map(
        pending.map(([what, heldMs]) => {
          const { since, heldMs: earlierMs } = deadlines.get(what) ?? { since: world.now, heldMs };
          return [what, { since, heldMs: Math.max(heldMs, earlierMs) }];
        }),
      );
      for (const [what, { since, heldMs }] of deadlines) {
        (heldMs > 0 ? mustDespite : must)(
          world.now - since < overdueMs + heldMs,
          `${what}, since ${since.toFixed()} ms`,
        );
      }
    }, lookMs),
  );
}
