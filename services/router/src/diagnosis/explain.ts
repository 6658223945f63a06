import { may, mayIn, type Principal, quote } from "@agent-reach/protocol";
import type { ExplainTaskResponseSchema, ExplanationStepSchema } from "@agent-reach/protocol/diagnosis";
import type { Message, MessageInitShape } from "@bufbuild/protobuf";
import { demandRead, mayRead } from "../access/task-rights.ts";
import type { Lookup } from "../history/lookup.ts";
import { cycleIn } from "../rules/deadlocks/verdict.ts";
import { findLoop, type Loop } from "../rules/loops/explanation.ts";
import { stateCodes } from "../task/message.ts";
import { isFinal, stateOf, type Task } from "../task/record.ts";
import { describeChoice } from "./choice.ts";
import { describeAttempt } from "./current-attempt.ts";
import { explainEnding } from "./ending.ts";
import { Survey, type SurveyParts } from "./survey.ts";
import { deadlockOf, exploreWaits, maxDepth, type Waiter, type WaitGraph } from "./wait-graph.ts";
import { waitingForMessage } from "./waiting-for.ts";

type Explanation = Exclude<MessageInitShape<typeof ExplainTaskResponseSchema>, Message>;
type Step = Exclude<MessageInitShape<typeof ExplanationStepSchema>, Message>;

interface Shown extends Waiter {
  depth: number;
  repeated: boolean;
  truncated: boolean;
}

const maxSteps = 50;
const maxBranches = 5;
const searchable = 10_000;

export async function explain(
  parts: SurveyParts & { lookup: Lookup },
  principal: Principal,
  id: string,
): Promise<Explanation> {
  const { task } = await parts.lookup.find(id);
  demandRead(principal, task);
  const visible = (other: Task): boolean => mayRead(principal, other);
  // History can be read while the registry has never answered.
  await parts.roster.view().catch(() => {});
  // To have run a task gives no right to see how the other agents do.
  const { capability } = task.record;
  const seesRivals = may(principal, "call", capability) || mayIn(principal, "read", "tasks", capability);
  const choice = seesRivals ? describeChoice(parts, task) : undefined;
  if (isFinal(task.record.state)) return { ...explainFinal(task, await findLoop(parts, task, visible)), choice };
  const survey = await Survey.open(parts, searchable);
  const graph = await exploreWaits(survey, task, visible);
  const cycle = deadlockOf(graph, id);
  const shown = unfold(graph, id, cycle);
  const steps = await Promise.all(
    shown.map(async ({ task, cause, depth, repeated, truncated }): Promise<Step> => {
      const attempt = task.claim && !repeated ? await describeAttempt(survey, task.record, task.claim) : undefined;
      return { ...stepOf(task), depth, repeated, truncated, attempt, waitingFor: waitingForMessage(cause) };
    }),
  );
  return { ...(cycle.length > 0 ? concludeDeadlock(graph, cycle) : concludeWait(shown)), steps, choice };
}

function explainFinal(task: Task, loop: Loop | undefined): Explanation {
  const { id, error, state } = task.record;
  const ending = explainEnding(task.record);
  if (!loop) return { ...ending, deadlockIds: cycleIn(error), steps: [{ ...stepOf(task), error }] };
  return {
    message: loop.stoppedId === id ? ending.message : `its state is ${state}, and ${loop.message}`,
    nextStep: loop.nextStep,
    blockerId: loop.stoppedId,
    steps: loop.tasks.map((one, depth) => ({ ...stepOf(one), depth, error: one.record.error })),
  };
}

function stepOf(task: Task): Step {
  return { taskId: task.record.id, capability: task.record.capability, state: stateCodes[stateOf(task)] };
}

/** The graph as a tree, depth first. */
function unfold(graph: WaitGraph, rootId: string, cycle: string[]): Shown[] {
  const shown: Shown[] = [];
  const seen = new Set<string>();
  // A sleep beside other work is seldom more than its time limit, so sleeps come last, the earliest to end first.
  const wakingOf = (id: string): number => {
    const { reason, until = 0 } = (graph.get(id) as Waiter).cause;
    return reason === "sleep" ? until : 0;
  };
  function show(id: string, depth: number): void {
    const step: Shown = { ...(graph.get(id) as Waiter), depth, repeated: seen.has(id), truncated: false };
    shown.push(step);
    seen.add(id);
    if (step.repeated) return;
    const { ids = [], partial = false } = step.cause.blockers ?? {};
    const branches = ids.filter((other) => graph.has(other));
    branches.sort((a, b) => Number(cycle.includes(b)) - Number(cycle.includes(a)) || wakingOf(a) - wakingOf(b));
    let followed = 0;
    for (const other of depth < maxDepth ? branches.slice(0, maxBranches) : []) {
      if (shown.length >= maxSteps) break;
      show(other, depth + 1);
      followed++;
    }
    step.truncated = partial || followed < ids.length;
  }
  show(rootId, 0);
  return shown;
}

/**
 * The blocker is at the end of the first branch. A lack of slots or places ends the branch: their holders are shown,
 * but they are seldom at fault, and it is the lack that a person can do something about.
 */
function concludeWait(shown: Shown[]): Explanation {
  const endsBranch = ({ cause, depth }: Shown, index: number): boolean => {
    const next = shown[index + 1];
    return cause.place !== undefined || next?.depth !== depth + 1 || next.repeated;
  };
  const { task, cause, depth } = shown.find(endsBranch) as Shown;
  const { id, capability } = task.record;
  const message = depth === 0 ? cause.message : `it waits on task ${id} (${quote(capability)}): ${cause.message}`;
  return { message, nextStep: cause.nextStep, blockerId: id };
}

function concludeDeadlock(graph: WaitGraph, cycle: string[]): Explanation {
  const waiters = cycle.map((id) => graph.get(id) as Waiter);
  const limited = waiters.find(({ cause }) => cause.reason === "concurrency_limit")?.task.record.capability;
  const links = waiters.map(({ task: { record } }) => `${record.id} (${quote(record.capability)})`);
  const raise = limited ? `raise the concurrency in the policy of ${quote(limited)} with "reach apply", or ` : "";
  return {
    message: `deadlock: task ${[...links, cycle[0]].join(" waits for ")}`,
    nextStep: `${raise}cancel one of them, as with "reach cancel ${cycle[0]}"`,
    deadlockIds: cycle,
  };
}
