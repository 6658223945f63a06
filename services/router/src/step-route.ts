import {
  builtIn,
  checkName,
  childId,
  frameBytes,
  maxRecalledSteps,
  quote,
  ReachError,
  splitBatch,
  toFailure,
  unpackPayload,
} from "@agent-reach/protocol";
import { type RecalledStepSchema, StepService } from "@agent-reach/protocol/step";
import { type Route, route } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { takeOverStep } from "./rules/resume/steps.ts";
import { entriesOf } from "./rules/steps/stored.ts";
import type { Space } from "./space.ts";
import type { Spaces } from "./spaces.ts";
import { currentAttempt } from "./task/attempt.ts";
import { askedFor, type TaskRecord } from "./task/record.ts";

/** An entry's id, or an error's message, with its framing. */
const idBytes = 80;
const errorBytes = 1024;
/** History gives each with its result, whatever its size. */
const maxTakenOver = 64;

export function stepRoute(spaces: Spaces): Route {
  return route(StepService, {
    async recallSteps({ keys }, { principal }) {
      const { attempt } = principal;
      if (!attempt) {
        throw new ReachError("INVALID_ARGUMENT", "only a handler has steps; send its reach-task and reach-fence");
      }
      if (keys.length > maxRecalledSteps) {
        throw new ReachError("TOO_LARGE", `there are ${keys.length} keys, and the limit is ${maxRecalledSteps}`);
      }
      for (const key of keys) checkName("a step's key", key);
      const space = spaces.of(principal);
      const { record } = currentAttempt(attempt, await space.reader.task(attempt.taskId), principal);
      const { id, resumes } = record;
      const childOf = async (key: string): Promise<TaskRecord | undefined> => {
        const stored = (await space.reader.task(childId(id, key)))?.record;
        const child = stored ?? (resumes && (await takeOverStep(space, record, attempt, key)));
        // Whoever knows a task's id can work out its children's, and submit something else under one.
        return child?.parentId === id ? child : undefined;
      };
      const children = await Promise.all((resumes ? keys.slice(0, maxTakenOver) : keys).map(childOf));
      const [fitting = []] = splitBatch(children, bytesOf, frameBytes);
      return { steps: await Promise.all(fitting.map((child) => (child ? recalled(space, child) : {}))) };
    },
  });
}

function bytesOf(child: TaskRecord | undefined): number {
  if (child?.capability !== builtIn.step) return child ? errorBytes : 0;
  // A UTF-16 unit is at most three bytes.
  return 3 * (child.outputLength ?? 0) + child.inputLength + idBytes * (child.entryIds?.length ?? 0);
}

async function recalled({ lookup }: Space, child: TaskRecord): Promise<MessageInitShape<typeof RecalledStepSchema>> {
  if (child.capability !== builtIn.step) {
    const message = `task ${child.id} exists, for ${quote(askedFor(child))}; give a step a key that no other child has`;
    return { error: toFailure(new ReachError("IDEMPOTENCY_CONFLICT", message, { taskId: child.id })) };
  }
  const { task, output } = await lookup.find(child.id, { input: true, output: true });
  return { result: unpackPayload(output as string), entries: entriesOf(child, task.input as string) };
}
