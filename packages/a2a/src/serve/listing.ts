import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { quote } from "@agent-reach/protocol";
import type { TaskState as MeshState, Question } from "@agent-reach/sdk";
import { type JsonText, unfinishedStates } from "@agent-reach/sdk/verbatim";
import { resultOf } from "./output.ts";
import { answerable, questionOf } from "./questions.ts";
import { contextLabel, statusOf, taskOf } from "./task-view.ts";
import type { Visit } from "./visit.ts";

/** A2A lists by the time of the last change and the mesh by that of creation, so this many are sorted at once. */
const windowSize = 1000;
const defaultPageSize = 50;
const maxPageSize = 100;
/** A page ends early once its outputs come to this much. */
const maxPageBytes = 8 * 1024 * 1024;

const meshStates: Partial<Record<TaskState, MeshState[]>> = {
  [TaskState.TASK_STATE_COMPLETED]: ["succeeded"],
  [TaskState.TASK_STATE_FAILED]: ["failed", "timed_out"],
  [TaskState.TASK_STATE_REJECTED]: ["failed"],
  [TaskState.TASK_STATE_CANCELED]: ["canceled"],
};

export async function listTasks(visit: Visit, request: ListTasksRequest): Promise<ListTasksResponse> {
  const { contextId, status: wanted, pageSize = defaultPageSize, includeArtifacts } = request;
  const since = check(request, pageSize);
  const [window, after] = readToken(request.pageToken);
  const labels = contextId ? { [contextLabel]: contextId } : undefined;
  const { tasks: infos, next } = await visit.mesh.tasks({
    capability: visit.capability,
    labels,
    state: wanted ? (meshStates[wanted] ?? unfinishedStates) : undefined,
    limit: windowSize,
    page: window || undefined,
  });
  const asked = new Map<string, Question[]>();
  for (const question of infos.some(({ endedAt }) => !endedAt) ? await answerable(visit, { labels }) : []) {
    if (!asked.get(question.traceId)?.push(question)) asked.set(question.traceId, [question]);
  }
  const matches = infos
    .map((info) => ({ info, status: statusOf(info, questionOf(info, asked.get(info.traceId) ?? [])) }))
    .filter(({ status }) => (!wanted || status.state === wanted) && timeOf(status) >= since)
    .map((one) => ({ ...one, place: `${one.status.timestamp} ${one.info.id}` }))
    .sort((a, b) => (a.place < b.place ? 1 : -1));
  const rest = matches.filter(({ place }) => !after || place < after);

  const tasks: Task[] = [];
  let bytes = 0;
  for (const { info, status } of rest.slice(0, pageSize)) {
    if (bytes > maxPageBytes) break;
    const shown = includeArtifacts && info.state === "succeeded";
    const output = shown ? await visit.mesh.task<JsonText>(info.id).result({ signal: visit.signal }) : undefined;
    if (output) bytes += sizeOf(output);
    tasks.push(taskOf(info, status, output && (await resultOf(output, true))));
  }
  const onward = tasks.length < rest.length ? [window, rest[tasks.length - 1]?.place] : next && [next, ""];
  const nextPageToken = onward ? Buffer.from(onward.join("\n")).toString("base64url") : "";
  return { tasks, nextPageToken, pageSize, totalSize: matches.length };
}

/** Gives the earliest time that is wanted. */
function check({ status, statusTimestampAfter: after }: ListTasksRequest, pageSize: number): number {
  if (!Number.isInteger(pageSize) || pageSize < 1 || pageSize > maxPageSize) {
    throw new RequestMalformedError(`pageSize must be a whole number from 1 to ${maxPageSize}`);
  }
  if (status === TaskState.UNRECOGNIZED) {
    throw new RequestMalformedError('status must be the name of a state, such as "TASK_STATE_WORKING"');
  }
  const since = after ? Date.parse(after) : 0;
  if (!Number.isNaN(since)) return since;
  throw new RequestMalformedError(
    `statusTimestampAfter is ${quote(after ?? "")}; give a time such as 2030-01-31T12:00:00Z`,
  );
}

/** The mesh's page, and the place of the last task that was given from it. */
function readToken(token: string): [window: string, after: string] {
  const [window = "", after] = Buffer.from(token, "base64url").toString().split("\n");
  if (token === "" || after !== undefined) return [window, after ?? ""];
  throw new RequestMalformedError(`the pageToken ${quote(token)} is not one that a list of tasks gave`);
}

const timeOf = ({ timestamp = "" }: TaskStatus): number => Date.parse(timestamp);

function sizeOf({ text, attachments }: JsonText): number {
  return attachments.reduce((sum, { value }) => sum + (value instanceof Blob ? value.size : value.length), text.length);
}
