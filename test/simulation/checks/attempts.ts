// When an attempt may begin, and how it may end.
import { AgentService } from "@agent-reach/protocol/agent";
import { clockSlackMs } from "../mesh/store-server.ts";
import { recoveryMs } from "../plan.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

const isSpent = ({ outcome }: SeenClaim): boolean => ["failed", "timed_out", "lost"].includes(outcome);

export function retries({ world, witness }: Scene): void {
  const must = rule(world, "attempts are counted");
  /** When a step or a keyed child of each task last ended. The attempts that were lost before that are forgiven. */
  const advancedAt = new Map<string, number>();
  witness.on("ended", ({ record: { parentId, key, state, endedAt } }: SeenTask) => {
    if (key && state !== "canceled") advancedAt.set(parentId, Math.max(endedAt, advancedAt.get(parentId) ?? 0));
  });
  const forgiven = ({ id, attempts }: SeenTask["record"]): number =>
    attempts.filter(({ outcome, endedAt }) => outcome === "lost" && endedAt <= advancedAt.get(id)).length;

  witness.on("claimed", ({ task: { id, record, claims } }: SeenClaim) => {
    const spent = claims.filter(isSpent).length - forgiven(record);
    must(spent < record.maxAttempts, `${id} is taken again after ${spent} of ${record.maxAttempts} attempts`);
    const refused = claims.some(({ outcome, result }) => outcome === "failed" && !result.value.retryable);
    must(!refused, `${id} is taken again after a permanent error`);
  });
  witness.on("unclaimed", ({ task, fence, outcome, startedAt }: SeenClaim) => {
    must(outcome || startedAt === undefined, `the handler of ${task.id} ran under ${fence}, and no attempt says so`);
  });
  witness.on("ended", ({ id, record, claims }: SeenTask) => {
    const { error, maxAttempts } = record;
    if (record.delivery === "at_most_once" || record.cachedFrom) return;
    if (!error?.retryable || !["HANDLER_FAILED", "AGENT_LOST"].includes(error.reason)) return;
    const spent = claims.filter(isSpent).length;
    must(spent >= maxAttempts, `${id} was given up after ${spent} of its ${maxAttempts} attempts`);
  });
}

export function timing({ world, witness, plan }: Scene): void {
  const must = rule(world, "nothing happens early");
  witness.on("claimed", ({ task: { id, request } }: SeenClaim) => {
    const { delayMs } = request?.spec ?? {};
    if (delayMs) must(world.now - request.firstSentAt >= Number(delayMs) - clockSlackMs, `${id} is taken in its delay`);
  });
  witness.on("unclaimed", ({ task: { id, record }, outcome, takenAt }: SeenClaim) => {
    if (outcome !== "timed_out" || /total/.test(record.attempts.at(-1).error.message)) return;
    const allowedMs = Math.min(record.timeoutMs ?? plan.limits.idleTimeoutMs, record.idleTimeoutMs ?? Infinity);
    must(world.now - takenAt >= allowedMs - clockSlackMs, `an attempt of ${id} timed out before ${allowedMs} ms`);
  });
  witness.on("ended", ({ id, record: { error, totalTimeoutMs }, request }: SeenTask) => {
    if (!request || !error?.message.includes("totalTimeoutMs")) return;
    must(world.now - request.firstSentAt >= totalTimeoutMs - clockSlackMs, `${id} timed out early`);
  });
}

export function noNeedlessLoss({ world, witness }: Scene): void {
  const must = rule(world, "no attempt is lost without a fault");
  witness.on("unclaimed", ({ task, fence, outcome, takenAt }: SeenClaim) => {
    if (takenAt > world.lastFaultAt + recoveryMs) must(outcome !== "lost", `attempt ${fence} of ${task.id} was lost`);
  });
}

export function noNeedlessRefusal({ world, witness }: Scene): void {
  const must = rule(world, "no call fails for want of an agent that is there");
  witness.on("ended", ({ id, record: { error, selector }, storedAt }: SeenTask) => {
    if (storedAt < world.lastFaultAt + recoveryMs || selector?.tags || selector?.declinedBy) return;
    must(error?.reason !== "NO_AGENT", `${id} failed: ${error?.message}`);
  });
}

export function slots({ world, witness, network }: Scene): void {
  const must = rule(world, "an instance gets only what it can take");
  const held = new Set<SeenClaim>();
  witness.on("claimed", (claim: SeenClaim) => {
    held.add(claim);
    const { agent, agentTags = [] } = claim.task.request?.spec.selector ?? {};
    if (claim.task.record.fallbackFrom) return;
    must((!agent || agent === claim.agent) && agentTags.length === 0, `${claim.task.id} went to ${claim.agent}`);
  });
  witness.on("unclaimed", (claim) => held.delete(claim));
  // A handler that resumes may run over, and one that may have timed out frees its slot before that is committed.
  const surelyBusy = ({ accepted, result, hasSuspended, takenAt, task: { record } }: SeenClaim) =>
    accepted &&
    !result &&
    !hasSuspended &&
    world.now - takenAt < Math.min(record.timeoutMs ?? 1000, record.idleTimeoutMs ?? 1000) - clockSlackMs;
  network.tap(AgentService.method.attach, {
    response({ assignments }, { request: { instance } }) {
      const fresh = assignments.map(({ fence }) => witness.claims.get(fence)).filter((claim) => held.has(claim));
      if (fresh.length === 0) return;
      const busy =
        fresh.length + [...held].filter((claim) => claim.instance === instance.id && surelyBusy(claim)).length;
      must(
        busy <= instance.card.concurrency,
        `${fresh[0].task.id} makes ${busy} for ${instance.card.concurrency} slots`,
      );
    },
  });
}
