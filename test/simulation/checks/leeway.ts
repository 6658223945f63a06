// Where docs/routing.md lets a task go, and how long it lets it wait, worked out with none of the router's code.
import { AgentService } from "@agent-reach/protocol/agent";
import { filters, type Routing } from "../load/routing.ts";
import { recoveryMs } from "../plan.ts";
import type { Scene } from "../scene.ts";
import type { SeenTask } from "./witness.ts";

/** While nothing but the bus fails, every replica knows of a new policy or instance by then. */
export const learnedMs = 2500;
export const defaultPatienceMs = 1000;

export const isQuiet = ({ world }: Scene, at = world.now): boolean => at > world.lastFaultAt + recoveryMs;

export const attachedInstances = ({ network }: Scene): string[] =>
  [...network.calls]
    .filter(({ method }) => method === AgentService.method.attach)
    .map(({ request }) => request.instance.id);

/** Those that some replica may be going by at that time. */
export function routingsFor(scene: Scene, { record }: SeenTask, at = scene.world.now): Routing[] {
  const applied = scene.plan.routings.filter((routings) => routings.at <= scene.world.now);
  const known = isQuiet(scene, at - learnedMs) ? applied.findLastIndex((routings) => routings.at < at - learnedMs) : 0;
  return applied.slice(Math.max(0, known)).map(({ of }) => of[record.capability] ?? {});
}

export function passes({ witness }: Scene, { strategy }: Routing, task: SeenTask, instance: string): boolean {
  if (!strategy?.filter) return true;
  const facts = { region: JSON.parse(task.input).region, priority: task.record.priority };
  return filters[strategy.filter](facts, witness.cards.get(instance));
}

export function isSelected(
  { witness }: Scene,
  { capability, selector }: SeenTask["record"],
  instance: string,
): boolean {
  const { name, offers } = witness.cards.get(instance);
  const { agent = name, tags, declinedBy = [] } = selector ?? {};
  return offers.includes(capability) && agent === name && !tags && !declinedBy.includes(instance);
}

/** Neither its selector nor a filter keeps it from the instance, on any replica. */
export const surelySuits = (scene: Scene, task: SeenTask, instance: string): boolean =>
  isSelected(scene, task.record, instance) &&
  routingsFor(scene, task).every((routing) => passes(scene, routing, task, instance));

/** Some replica may take it to be paused, or behind an open breaker. */
export function mayBeAway({ world, witness, plan }: Scene, { record }: SeenTask, instance: string): boolean {
  const mayTrip = plan.uses("policy changes") || plan.policies.of[record.capability]?.breaker !== undefined;
  return mayTrip || witness.pausedUntil.get(witness.cards.get(instance).name) > world.now - learnedMs;
}

export const sessionOf = ({ request, record }: SeenTask): string | undefined =>
  request?.spec.session ? `${record.onBehalfOf ?? record.caller} ${request.spec.session}` : undefined;

export const badAttemptsOf = ({ claims }: SeenTask) =>
  claims.filter(({ outcome }) => ["failed", "timed_out", "lost", "deferred"].includes(outcome));

/** The longest that its preferences may keep it from the instance, or from any if none is given. */
export function longestHoldMs(scene: Scene, task: SeenTask, instance?: string): number {
  const tried = badAttemptsOf(task).map((claim) => claim.instance);
  const holds = routingsFor(scene, task).map(({ strategy, canary, patienceMs = defaultPatienceMs }) => {
    const mayBeGone = sessionOf(task) !== undefined && scene.world.lastFaultAt >= 0;
    const mayBeDrawn = canary !== undefined && tried.length === 0;
    const isRetry = instance ? tried.includes(instance) : tried.length > 0;
    return patienceMs * (Number(mayBeGone) + Number(mayBeDrawn) + Number(isRetry) + (strategy === "adaptive" ? 5 : 0));
  });
  return Math.max(...holds);
}
