import { AgentService } from "@agent-reach/protocol/agent";
import { recoveryMs } from "../plan.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

const lookMs = 100;
/** Time for a replica's polls to make up for any lost message, and for the commits that follow. */
const overdueMs = 3500;

/** While nothing but the bus fails, whatever is due gets done soon. That all work ends would not show a long stall. */
export function promptness({ world, witness, network, plan }: Scene): void {
  const must = rule(world, "what is due happens soon");
  const ended = (id: string | undefined) => witness.tasks.get(id)?.endedAt !== undefined;
  const unfinished = new Set<SeenTask>();
  const working = new Set<SeenClaim>();
  witness.on("stored", (task) => unfinished.add(task)).on("ended", (task) => unfinished.delete(task));
  witness.on("started", (claim) => working.add(claim)).on("stopped", (claim) => working.delete(claim));

  function* dueOf(task: SeenTask, idle: { id: string; name: string; offers: string[] }[]): Generator<string> {
    const { record, claim } = task;
    const { wait, selector, orderingKey, dependsOn = [] } = record;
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
    if (record.state !== "queued" || claim || selector?.tags || isRestrained(record.capability)) return;
    for (const { id, name, offers } of idle) {
      if (!offers.includes(record.capability)) continue;
      if ((selector?.agent ?? name) === name && !selector?.declinedBy?.includes(id))
        yield `is queued while ${id} idles`;
    }
  }

  function isRestrained(capability: string): boolean {
    const { concurrency = Infinity, rate, shares, breaker } = plan.policies.of[capability] ?? {};
    const current = [...unfinished].filter(({ claim }) => claim?.capability === capability).length;
    return Boolean(
      rate || shares || breaker || current >= concurrency || witness.pauses.length > 0 || plan.uses("policy changes"),
    );
  }

  function* due(): Generator<string> {
    const busy = new Set([...working, ...[...unfinished].map(({ claim }) => claim)].map((claim) => claim?.instance));
    const idle = [...network.calls]
      .filter(({ method }) => method === AgentService.method.attach)
      .map(({ request: { instance } }) => ({
        id: instance.id,
        name: instance.card.name,
        offers: instance.card.capabilities.map(({ name }) => name),
      }))
      .filter(({ id }) => !busy.has(id));
    for (const task of unfinished) for (const what of dueOf(task, idle)) yield `${task.id} ${what}`;
    for (const { task, fence, endedAt, signal } of working) {
      if (endedAt !== undefined && !signal.aborted) yield `${task.id} is not told that attempt ${fence} is over`;
    }
  }

  let dueSince = new Map<string, number>();
  world.director.after(0, () =>
    setInterval(() => {
      const pending = world.now > world.lastFaultAt + recoveryMs ? [...due()] : [];
      dueSince = new Map(pending.map((what) => [what, dueSince.get(what) ?? world.now]));
      for (const [what, since] of dueSince) must(world.now - since < overdueMs, `${what}, since ${since.toFixed()} ms`);
    }, lookMs),
  );
}
