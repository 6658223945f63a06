import { shortened } from "@agent-reach/protocol";
import type { WaitingForSchema } from "@agent-reach/protocol/task";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { isFinal, maxNamedTasks, type Task } from "../task/record.ts";
import type { Cause } from "./cause.ts";
import { whyClaimed } from "./claimed.ts";
import { whyGated } from "./gated.ts";
import { whyQueued } from "./queued.ts";
import { Survey, type SurveyParts } from "./survey.ts";

type WaitingFor = MessageInitShape<typeof WaitingForSchema>;

/** A page's later tasks get no place and no search for blockers, which cost reads for each task. */
const maxDetailed = 50;
const searchable = 500;
/** Keeps a page of 1,000 tasks within a message. */
const maxListedBytes = 1024;

/** For an unfinished task. It looks for up to `named` blockers; given 0, it reads nothing that is this task's alone. */
export function causeOf(survey: Survey, { record, claim }: Task, named: number): Promise<Cause> {
  if (claim) return whyClaimed(survey, record, claim, named);
  return record.wait ? whyGated(survey, record, record.wait, named) : whyQueued(survey, record, named);
}

/** Undefined for each that is final. */
export async function waitsOf(parts: SurveyParts, tasks: Task[]): Promise<(WaitingFor | undefined)[]> {
  if (tasks.every(({ record }) => isFinal(record.state))) return [];
  const survey = await Survey.open(parts, searchable);
  let unfinished = 0;
  return Promise.all(
    tasks.map(async (task) => {
      if (isFinal(task.record.state)) return undefined;
      if (++unfinished <= maxDetailed) return waitingForMessage(await causeOf(survey, task, maxNamedTasks));
      const cause = await causeOf(survey, task, 0);
      return waitingForMessage({ ...cause, message: shortened(cause.message, maxListedBytes) });
    }),
  );
}

export function waitingForMessage({ reason, message, nextStep, until = 0, place, blockers }: Cause): WaitingFor {
  const taskIds = blockers?.ids.slice(0, maxNamedTasks);
  return { reason, message, nextStep, untilAtMs: BigInt(until), place, taskIds };
}
