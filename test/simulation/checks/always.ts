// The rules under "What always holds" in docs/architecture.md, as far as the store shows them.

import { orchestratorAgent } from "@agent-reach/protocol";
import { attemptsEnded } from "../../../services/router/src/rules/parking/folding.ts";
import { parseRecord } from "../../../services/router/src/task/record-text.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import { attemptsAdded, isFinal, type SeenClaim, type SeenTask } from "./witness.ts";

export function oneFinalState({ world, witness, cluster }: Scene): void {
  const must = rule(world, "one final state");
  const verdictOf = ({ state, error, attempts, endedAt }) => JSON.stringify([state, error, attempts, endedAt]);
  witness.on("changed", ({ id, record, archived, output }: SeenTask, earlier) => {
    if (earlier && isFinal(earlier)) {
      must(verdictOf(record) === verdictOf(earlier), `${id} was ${verdictOf(earlier)}, and is ${verdictOf(record)}`);
    }
    if (record.state === "succeeded") must(output !== undefined, `${id} succeeded, and has no output`);
    if (!archived) return;
    const kept = cluster.archive.get(id);
    must(isFinal(record), `${id} left the store while ${record.state}`);
    must(
      kept && verdictOf(parseRecord(id, kept.record)) === verdictOf(record),
      `history differs on ${id}: ${kept?.record}`,
    );
    must(kept?.outputJson === (output ?? ""), `history has another output for ${id}`);
  });
}

export function harmlessRepeats({ world, witness }: Scene): void {
  const must = rule(world, "a repeated submit is harmless");
  const left = new Set<string>();
  witness.on("changed", ({ id, record, archived }: SeenTask, earlier) => {
    must(archived || !left.has(id), `${id} is stored again, after it moved to history`);
    if (archived) left.add(id);
    if (!earlier) return;
    must(record.createdAt === earlier.createdAt, `${id} was made a second time`);
    must(attemptsEnded(record) >= attemptsEnded(earlier), `${id} lost some of its attempts`);
  });
}

/** The result that its instance must have sent for an attempt to end so. */
const resultFor = {
  succeeded: "output",
  failed: "error",
  declined: "declined",
  deferred: "deferred",
  parked: "parked",
};

export function fencing({ world, witness }: Scene): void {
  const must = rule(world, "superseded attempts are refused");
  witness.on("changed", ({ id, record, claim, output }: SeenTask, earlier, earlierClaim?: SeenClaim) => {
    if (claim && earlierClaim) must(claim === earlierClaim, `${id} was taken while ${earlierClaim.fence} held it`);
    const [attempt, ...more] = attemptsAdded(record, earlier);
    if (!attempt) return;
    must(more.length === 0 && !claim, `${id} records the end of an attempt, and keeps its claim`);
    must(earlierClaim?.instance === attempt.instance, `${id} records an attempt of an instance that did not hold it`);
    const [fence, result] = [earlierClaim?.fence, earlierClaim?.result?.case];
    const needed = attempt.error?.reason !== "DEADLOCK" && resultFor[attempt.outcome];
    if (needed) must(result === needed, `attempt ${fence} of ${id} is ${attempt.outcome}, but it sent ${result}`);
    if (attempt.outcome === "succeeded" && attempt.agent !== orchestratorAgent) {
      must(output === JSON.stringify({ fence }), `${id} was held by ${fence}, and has the output ${output}`);
    }
  });
  witness.on("stored", ({ id, request }: SeenTask) => {
    if (!request?.spec.parent) return;
    const { taskId } = request.spec.parent;
    const fence = witness.tasks.get(taskId)?.claim?.fence;
    must(fence && request.parentFences.has(fence), `${id} was made for an attempt of ${taskId} that is over`);
  });
}

export function endingsFree({ world, witness }: Scene): void {
  const must = rule(world, "an ending frees what the task held");
  witness.on("changed", ({ id, record, claim }: SeenTask) => {
    if (claim) must(!isFinal(record) && record.state !== "waiting", `${id} is ${record.state}, and claimed`);
  });
}

export function explainedWaits({ world, witness, cluster, plan }: Scene): void {
  const must = rule(world, "every wait has a reason");
  const queuesOf = new Map<string, Set<string>>();
  const changed = new Set<SeenTask>();
  witness.on("changed", (task) => changed.add(task));
  cluster.store.listeners.push(async ({ writes }) => {
    for (const write of writes) {
      if (!("member" in write && write.index.startsWith("queue:"))) continue;
      queuesOf.set(write.member, (queuesOf.get(write.member) ?? new Set()).add(write.index));
    }
    for (const { id, record, claim } of changed) {
      const query = { ranges: [...(queuesOf.get(id) ?? [])].map((index) => ({ index, limit: Infinity })) };
      const { ranges } = await cluster.store.direct.read(plan.namespace, query);
      const places = ranges.flat().filter(({ member }) => member === id).length;
      const queued = record.state === "queued" && !claim;
      must(places === Number(queued), `${id} is ${record.state}${claim ? ", claimed" : ""} and in ${places} queues`);
      if (record.state === "waiting") must(record.wait?.reason, `${id} waits, and does not say for what`);
      else if (!queued && !isFinal(record)) must(claim, `${id} is ${record.state}, and nobody holds it`);
    }
    changed.clear();
  });
}
