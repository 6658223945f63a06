// Handlers that run again, and their children.
import { builtIn, childId } from "@agent-reach/protocol";
import type { Script } from "../load/jobs.ts";
import { everyMove, type Move } from "../load/moves.ts";
import { workflow } from "../load/workflow.ts";
import { clockSlackMs } from "../mesh/store-server.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import type { SeenClaim, SeenTask } from "./witness.ts";

export function recordedSteps({ world, witness }: Scene): void {
  const must = rule(world, "no recorded step runs again");
  witness.on("works", ({ task, fence, endedAt = Infinity }: SeenClaim, key: string) => {
    for (const run of [task.id, ...(task.record.resumes ?? [])]) {
      const step = witness.tasks.get(childId(run, key));
      // A handler that does not yet know that it is superseded cannot know what its successor has done.
      must(!(step?.storedAt < endedAt), `${task.id} runs ${key} under ${fence}, though ${step?.id} has recorded it`);
    }
  });
}

export function faithfulReplays({ world, witness }: Scene): void {
  const must = rule(world, "every replay sees the same value");
  const firsts = new Map<string, string>();
  witness.on("gave", ({ task, fence }: SeenClaim, move: Move, value: string) => {
    const { name, kind, keyed } = move;
    // Identical calls with no key may swap their results.
    if (kind === "call" && !keyed) return;
    const which = `${task.id} ${name}`;
    if (!firsts.has(which)) firsts.set(which, value);
    must(value === firsts.get(which), `${which} gave ${firsts.get(which)}, and gives ${value} under ${fence}`);
    if (kind !== "step" && kind !== "call") return;
    const stored = witness.tasks.get(childId(task.id, name))?.output;
    must(value === stored, `${which} gives ${value} under ${fence}, and the store has ${stored}`);
  });
}

export function singleChildren({ world, witness }: Scene): void {
  const must = rule(world, "no child is doubled");
  const capabilityOf = (move: Move): string =>
    move.kind === "call" ? move.job.capability : (builtIn[move.kind] ?? "plain");
  const counts = new Map<string, number>();
  witness.on("stored", ({ id, record }: SeenTask) => {
    const parent = witness.tasks.get(record.parentId);
    if (!parent || parent.record.capability === workflow.name) return;
    const { children = [], stages = [] }: Script = JSON.parse(parent.input);
    const scripted = [...children.map(({ capability }) => capability), ...everyMove(stages.flat()).map(capabilityOf)];
    const capability = record.fallbackFrom ?? record.capability;
    const which = `${record.parentId} ${capability}`;
    counts.set(which, (counts.get(which) ?? 0) + 1);
    const most = scripted.filter((one) => one === capability).length;
    must(counts.get(which) <= most, `${record.parentId} asks for ${most} of ${capability}, and ${id} is one more`);
  });
}

export function sleeps({ world, witness }: Scene): void {
  const must = rule(world, "a sleep lasts as long as it was asked to");
  witness.on("ended", ({ id, record, request, input }: SeenTask) => {
    if (record.capability !== builtIn.sleep || record.state !== "succeeded" || record.reusedFrom) return;
    const sleptMs = world.now - request.firstSentAt + clockSlackMs;
    must(sleptMs >= JSON.parse(input).ms, `${id} is ${input}, and ended after ${sleptMs} ms`);
  });
}

export function questions({ world, witness }: Scene): void {
  const must = rule(world, "a question has one answer, or waits out its time");
  witness.on("answered", (id: string, value: string) => {
    const { output = "{}" } = witness.tasks.get(id);
    must(JSON.parse(output).value === value, `${id} accepted ${value}, and has the output ${output}`);
  });
  witness.on("ended", ({ id, record, request, input }: SeenTask) => {
    if (record.capability !== builtIn.ask || record.reusedFrom) return;
    if (record.closing?.by !== "reach.timeout" && !record.error?.message.startsWith("nobody answered")) return;
    const { timeoutMs, defaultJson } = JSON.parse(input);
    must(world.now - request.firstSentAt + clockSlackMs >= timeoutMs, `${id} timed out early`);
    must(record.state === (defaultJson ? "succeeded" : "timed_out"), `${id} is ${input}, and ended ${record.state}`);
  });
}
