// What happens to a task from now on, as A2A's updates.
import { createHash, type Hash } from "node:crypto";
import { type Artifact, type Part, type StreamResponse, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import type { Question, TaskEvent, TaskInfo } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { contentOf, textPart } from "../parts.ts";
import { interleave } from "./interleave.ts";
import { outputArtifact, outputId, partsOf, resultOf } from "./output.ts";
import { mayAnswer, questionChanges } from "./questions.ts";
import { agentMessage, contextIdOf, status, statusOf, taskOf } from "./task-view.ts";
import type { Visit } from "./visit.ts";

export interface Following {
  info: TaskInfo;
  /** What the client has been shown. */
  state: TaskState;
  question: Question | undefined;
  /** The first attempt whose events it is given. */
  fromAttempt: number;
  /** Who has sent a message waits as a call does, and only until it is their turn again. */
  sender: boolean;
  takesJson: boolean;
}

type Happening = TaskEvent | { type: "question"; question: Question | undefined };

/** Yields the updates, and gives the task as it is after the last. */
export async function* follow(visit: Visit, following: Following): AsyncGenerator<StreamResponse, Task> {
  const { info, fromAttempt, sender, takesJson } = following;
  let { state, question } = following;
  const ids = { taskId: info.id, contextId: contextIdOf(info), metadata: undefined };
  const tell = (now: TaskStatus): StreamResponse => {
    state = now.state;
    return { payload: { $case: "statusUpdate", value: { ...ids, status: now } } };
  };
  const chunk = (artifact: Artifact, append: boolean, lastChunk: boolean): StreamResponse => ({
    payload: { $case: "artifactUpdate", value: { ...ids, artifact, append, lastChunk } },
  });
  /** The deltas of the latest attempt that sent any. `words` digests them for as long as they are text alone. */
  let streamed: { attempt: number; words: Hash | undefined } | undefined;

  for await (const event of happenings(visit, following)) {
    if (event.type === "question") {
      question = event.question;
      const now = question ? statusOf(info, question) : status(TaskState.TASK_STATE_WORKING);
      yield tell(now);
      if (question && sender) return taskOf(info, now);
    } else if (event.type === "state" && (event.data.error || event.data.state === "succeeded")) {
      const ended = await visit.task(info.id);
      const result = event.data.error ? undefined : await resultOf(event.data.output as JsonText, takesJson);
      const task = taskOf(ended, statusOf(ended), result);
      for (const artifact of task.artifacts) {
        // A client that prints chunks as they come would otherwise print everything twice.
        const [first, ...rest] = artifact.parts;
        const known = artifact.artifactId === outputId && streamed?.words && says(first, streamed.words);
        yield known
          ? chunk(outputArtifact(rest.length > 0 ? rest : [textPart("")]), true, true)
          : chunk(artifact, false, true);
      }
      yield tell(task.status as TaskStatus);
      return task;
    } else if (event.attempt < fromAttempt || event.type === "gap") {
    } else if (event.type === "state") {
      const starts = event.data.state === "running" && state === TaskState.TASK_STATE_SUBMITTED;
      if (starts) yield tell(status(TaskState.TASK_STATE_WORKING));
    } else {
      const parts = partsOf(JSON.parse((event.data as JsonText).text), takesJson);
      if (parts.length === 0) continue;
      if (event.type === "delta") {
        const append = streamed?.attempt === event.attempt;
        if (!streamed || !append) streamed = { attempt: event.attempt, words: createHash("sha256") };
        const { texts, data } = contentOf(parts);
        streamed.words = data.length > 0 ? undefined : streamed.words?.update(texts.join(""), "utf16le");
        yield chunk(outputArtifact(parts), append, false);
      } else if (!question) {
        yield tell(
          status(TaskState.TASK_STATE_WORKING, undefined, agentMessage(info, `${info.id}-${event.seq}`, parts)),
        );
      }
    }
  }
  throw visit.signal.reason;
}

async function* happenings(visit: Visit, { info, question, sender }: Following): AsyncGenerator<Happening, void> {
  const { mesh } = visit;
  const asks = await mayAnswer(visit);
  yield* interleave<Happening>(visit.signal, (signal) => [
    sender ? mesh.watchAsCall(info.id, signal) : mesh.task(info.id).watch({ signal }),
    ...(asks ? [questionChanges(visit, info, question, signal)] : []),
  ]);
}

function says(part: Part | undefined, words: Hash): boolean {
  if (part?.content?.$case !== "text") return false;
  return createHash("sha256").update(part.content.value, "utf16le").digest().equals(words.copy().digest());
}
