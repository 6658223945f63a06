// The extension io.modelcontextprotocol/tasks. An MCP task is a mesh task, by its id, so nothing is kept here.
import { hasReason, isId, ReachError } from "@agent-reach/protocol";
import type { TaskInfo } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { type CallToolResult, INVALID_PARAMS, type ServerContext } from "@modelcontextprotocol/server";
import {
  type DetailedTask,
  type TaskStore,
  TasksExtension,
  type TaskToolResult,
} from "@modelcontextprotocol/server/ext/tasks";
import { mayCallAny } from "./offers.ts";
import { canBeAsked, mayAnswerAny, openQuestions, passOn, problemIn, requestFor } from "./questions.ts";
import { failureOf, isFault, protocolErrorOf, resultOf } from "./results.ts";
import type { Visit } from "./visit.ts";

/** A client is asked to poll every tenth of the task's age, within these bounds. */
const pollMs = { least: 250, most: 5000 };

/** What a `tools/call` gives in place of its result. The result, if there is one already, comes with the first poll. */
export function handleOf(task: TaskInfo): TaskToolResult {
  return { resultType: "task", content: [], ...headOf(task), status: "working" };
}

function headOf({ id, createdAt, endedAt, attempts, waitingFor }: TaskInfo) {
  const last = attempts.at(-1);
  const ageMs = Date.now() - createdAt.getTime();
  return {
    taskId: id,
    ...(waitingFor && { statusMessage: waitingFor.message }),
    createdAt: createdAt.toISOString(),
    lastUpdatedAt: (endedAt ?? last?.endedAt ?? last?.startedAt ?? createdAt).toISOString(),
    // It counts from the start, and a task is kept for as long as it runs, and then for as long as history is.
    ttlMs: null,
    pollIntervalMs: Math.min(Math.max(Math.round(ageMs / 10), pollMs.least), pollMs.most),
  };
}

export function tasksExtension(visit: Visit): TasksExtension {
  // A store is told nothing of a request but its principal, and all it needs to know is whether forms are shown.
  const principal = (context: ServerContext): string | undefined => (canBeAsked(visit, context) ? "asked" : undefined);

  /** Undefined for a task that is not there, and for another's. */
  async function withTask<T>(id: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return isId(id) ? await work() : undefined;
    } catch (error) {
      if (hasReason(error, "NOT_FOUND") || hasReason(error, "PERMISSION_DENIED")) return undefined;
      if (hasReason(error, "INVALID_INPUT")) throw protocolErrorOf(error, INVALID_PARAMS);
      throw protocolErrorOf(visit.disclose(error));
    }
  }

  const store: TaskStore = {
    create: () => Promise.reject(new Error("a task is made by its call")),
    get: (id, access) => withTask(id, () => describe(visit, id, access?.principal !== undefined)),
    update: async (id, responses) => (await withTask(id, () => update(visit, id, responses))) ?? false,
    cancel: async (id) => (await withTask(id, () => visit.mesh.task(id).cancel())) !== undefined,
  };
  return new TasksExtension(store, { principal });
}

async function describe(visit: Visit, id: string, asks: boolean): Promise<DetailedTask> {
  const task = await visit.mesh.task(id).get({ payloads: false });
  const { state, error } = task;
  const head = headOf(task);
  if (state === "succeeded") return { ...head, status: "completed", result: await outputOf(visit, task) };
  if (error) {
    const ended = { ...head, statusMessage: error.message };
    if (state === "canceled") return { ...ended, status: "cancelled" };
    if (!isFault(error)) return { ...ended, status: "completed", result: failureOf(error) };
    const { code, message, data } = protocolErrorOf(error);
    return { ...ended, status: "failed", error: { code, message, data } };
  }
  const questions = asks ? [...(await openQuestions(visit, task, true))] : [];
  if (questions.length === 0) return { ...head, status: "working" };
  const inputRequests = Object.fromEntries(questions.map(([key, question]) => [key, requestFor(question)]));
  return { ...head, status: "input_required", inputRequests };
}

async function outputOf(visit: Visit, { id, capability, fallbackFrom }: TaskInfo): Promise<CallToolResult> {
  const name = fallbackFrom ?? capability;
  // A name with a star would be read as a pattern.
  const filter = { only: name.includes("*") ? undefined : name, offline: true };
  const [output, offered] = await Promise.all([
    visit.mesh.task<JsonText>(id).result(),
    mayCallAny(visit) ? visit.mesh.callable(filter) : [],
  ]);
  return resultOf(output, typeof offered.find((one) => one.name === name)?.outputSchema === "object");
}

async function update(visit: Visit, id: string, responses: Record<string, unknown>): Promise<true> {
  const task = await visit.mesh.task(id).get({ payloads: false });
  if (!mayAnswerAny(visit)) return true;
  let refusal: ReachError | undefined;
  for (const [key, question] of await openQuestions(visit, task, true)) {
    const outcome = await passOn(visit, id, question, responses[key]);
    if (outcome instanceof ReachError) refusal ??= new ReachError("INVALID_INPUT", problemIn(outcome));
  }
  if (refusal) throw refusal;
  return true;
}
