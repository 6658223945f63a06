import { jsonOf } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import { DeliveryMode } from "@agent-reach/protocol/task";
import { clockSlackMs } from "../mesh/store-server.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

const hasStarted = ({ startedAt }: SeenClaim): boolean => startedAt !== undefined;
const isCutShort = ({ outcome }: SeenClaim): boolean => ["lost", "timed_out", "released", "parked"].includes(outcome);

/** Judged by the handlers' own starts, among them those of an agent that was given up and comes back. */
export function deliveryModes({ world, witness, plan }: Scene): void {
  const must = rule(world, "delivery modes");
  const modeOf = ({ request: { spec } = {} }: SeenTask): string =>
    plan.policies.of[spec?.capability]?.delivery ?? DeliveryMode[spec?.delivery ?? 0].toLowerCase();
  const runsOnce = (task: SeenTask) => modeOf(task) === "exactly_once" && task.record.capability !== "safe";

  witness.on("started", ({ task, fence, confirmed }: SeenClaim, { requestId }) => {
    const { id, claims } = task;
    if (task.request)
      must(requestId === (task.request.spec.requestId || id), `${id} runs with the request id ${requestId}`);
    if (!modeOf(task).match(/at_most|exactly/)) return;
    must(confirmed, `${id} started under ${fence} before its accept was committed`);
    const earlier = claims.filter(hasStarted).slice(0, -1);
    if (modeOf(task) === "at_most_once") must(earlier.length === 0, `${id} is at_most_once, and started twice`);
    else if (runsOnce(task)) {
      const unknown = earlier.find((claim) => isCutShort(claim) || !claim.outcome);
      must(!unknown, `${id} is exactly_once, and started again after attempt ${unknown?.fence} was cut short`);
    }
  });
  witness.on("ended", (task: SeenTask) => {
    const { id, record, claims } = task;
    const unknown = record.error?.reason === "OUTCOME_UNKNOWN";
    const last = claims.findLast(hasStarted);
    if (unknown && !record.cachedFrom) must(runsOnce(task), `${id} ended OUTCOME_UNKNOWN, and could have run again`);
    if (last && isCutShort(last) && runsOnce(task)) must(unknown, `${id} was cut short, and hides that`);
  });
}

export function idempotencyKeys({ world, witness, network, plan }: Scene): void {
  const must = rule(world, "one task for an idempotency key");
  const owners = new Map<string, SeenTask[]>();
  const ownersOf = ({ capability, idempotencyKey }) => owners.get(`${capability} ${idempotencyKey}`) ?? [];
  const isForgotten = ({ record: { error }, claims, endedAt }: SeenTask) =>
    world.now - endedAt >= plan.limits.idempotencyRetentionMs - clockSlackMs ||
    (["NO_AGENT", "CIRCUIT_OPEN"].includes(error?.reason) && !claims.some(hasStarted));

  witness.on("stored", (task: SeenTask) => {
    const spec = task.request?.spec;
    const { retryOf, idempotency } = task.record;
    if (!spec?.idempotencyKey || (retryOf && !idempotency)) return;
    const owner = ownersOf(spec).at(-1);
    must(!owner || owner.id === retryOf || isForgotten(owner), `${task.id} has the key of ${owner?.id}`);
    owners.set(`${spec.capability} ${spec.idempotencyKey}`, [...ownersOf(spec), task]);
  });
  network.tap(RouterService.method.exchange, {
    response({ duplicates, refusals }, call) {
      for (const { ref, taskId } of duplicates) {
        const spec = witness.submitted(call, ref);
        const owner = ownersOf(spec).find(({ id }) => id === taskId);
        must(owner?.input === jsonOf(spec.input), `${spec.id} is no duplicate of ${taskId}`);
      }
      for (const { ref, error } of refusals) {
        if (error.reason !== "IDEMPOTENCY_CONFLICT") continue;
        const spec = witness.submitted(call, ref);
        const conflicts = ownersOf(spec).some(({ input }) => input !== jsonOf(spec.input));
        must(conflicts, `${spec.id} is refused, and conflicts with nothing: ${error.message}`);
      }
    },
  });
}

export function handBacks({ world, witness, plan }: Scene): void {
  const must = rule(world, "a hand-back is honoured");
  witness.on("claimed", ({ task: { id, claims, record }, instance, capability }: SeenClaim) => {
    for (const earlier of claims) {
      const { outcome, result, resultAt } = earlier;
      const sinceMs = world.now - resultAt + clockSlackMs;
      if (outcome === "deferred") must(sinceMs >= result.value.afterMs, `${id} is taken while it is deferred`);
      if (outcome === "declined" && earlier.instance === instance && earlier.capability === capability) {
        must(sinceMs >= plan.limits.declineMs, `${id} goes back to the instance that declined it`);
      }
    }
    if (record.attempts.at(-1)?.outcome !== "parked") return;
    const awaited = claims.findLast(({ outcome }) => outcome === "parked").result.value.awaitedTaskIds;
    const woken = awaited.some((other: string) => witness.tasks.get(other).endedAt !== undefined);
    must(woken, `${id} is parked, and runs again before any task that it waits for has ended`);
  });
}
