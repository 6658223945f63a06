import { isBuiltIn } from "@agent-reach/protocol";
import { workflow } from "../load/workflow.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import { isFinal, type SeenClaim, type SeenTask, type Witness } from "./witness.ts";

const isRun = (task?: SeenTask): boolean => task?.record.capability === workflow.name;
const hasSucceeded = ({ record }: SeenTask): boolean => record.state === "succeeded";
const undoneBy = ({ input }: SeenTask): string | undefined => JSON.parse(input)?.undoes;
const fenceOf = ({ output }: SeenTask): string | undefined => output && JSON.parse(output).fence;
const isUndoable = (call: SeenTask): boolean => /^(reserve|items)/.test(call.record.key) && !undoneBy(call);

const callsOf = (witness: Witness, ...runs: string[]): SeenTask[] =>
  [...witness.tasks.values()].filter(({ record }) => runs.includes(record.parentId) && !isBuiltIn(record.capability));

export function singleSteps({ world, witness }: Scene): void {
  const must = rule(world, "a run makes each call once, after those that it needs");
  witness.on("stored", (call: SeenTask) => {
    const { parentId, capability, key } = call.record;
    if (!isRun(witness.tasks.get(parentId)) || isBuiltIn(capability)) return;
    const earlier = callsOf(witness, parentId).filter((other) => other !== call);
    must(!earlier.some(({ input }) => input === call.input), `${parentId} makes ${key} again, as ${call.id}`);
    if (key !== "ship") return;
    const unmet = earlier.find((other) => (isUndoable(other) ? !hasSucceeded(other) : !isFinal(other.record)));
    must(!unmet, `${parentId} ships, and ${unmet?.id} is ${unmet?.record.state}`);
  });
}

export function wholeOrUndone({ world, witness }: Scene): void {
  const must = rule(world, "a run succeeds whole, or undoes what it did in reverse order");
  witness.on("ended", (run: SeenTask) => {
    if (!isRun(run)) return;
    const { id, record, input, output } = run;
    const calls = callsOf(witness, id);
    const undoings = callsOf(witness, id, ...(record.resumes ?? [])).filter(undoneBy);
    if (hasSucceeded(run)) {
      const used: string[] = JSON.parse(output);
      const standing = calls
        .map(fenceOf)
        .filter((fence) => !undoings.some((one) => hasSucceeded(one) && undoneBy(one) === fence));
      const whole = used.length === 2 + JSON.parse(input).items.length && used.every((one) => standing.includes(one));
      must(whole, `${id} gives ${output}, and what stands is ${standing}`);
    } else if (record.attempts.at(-1)?.outcome === "failed" && !record.error.retryable) {
      world.count("a run fails");
      for (const call of calls.filter(isUndoable)) {
        const isUndone = undoings.some((one) => undoneBy(one) === fenceOf(call) && isFinal(one.record));
        must(hasSucceeded(call) ? isUndone : isFinal(call.record), `${id} has failed, and leaves ${call.id} done`);
      }
    }
  });
  world.counts.set("a run fails", 0);
  witness.on("stored", (undoing: SeenTask) => {
    const { parentId } = undoing.record;
    if (!isRun(witness.tasks.get(parentId)) || !undoing.record.key.startsWith("items") || !undoneBy(undoing)) return;
    const early = callsOf(witness, parentId).find((one) => undoneBy(one) && one.record.key.startsWith("reserve"));
    must(!early, `${undoing.id} undoes an item, after ${early?.id} has undone what that needed`);
  });
}

export function justRunFailures({ world, witness }: Scene): void {
  const must = rule(world, "a run fails only if a step has");
  witness.on("unclaimed", ({ task, outcome }: SeenClaim) => {
    if (!isRun(task) || outcome !== "failed") return;
    const { error } = task.record.attempts.at(-1);
    // An outage may cost it an attempt.
    if (error.retryable && /UNAVAILABLE/.test(JSON.stringify(error))) return;
    const failed = [...witness.tasks.values()].some(
      ({ record }) => record.parentId === task.id && record.key !== "optional" && record.error,
    );
    must(failed, `${task.id} failed, and none of its steps did: ${JSON.stringify(error)}`);
  });
}
