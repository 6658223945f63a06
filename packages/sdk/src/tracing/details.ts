// What a trace shows that a list of tasks does not have, since it is in a payload.

import { builtIn, childId, hasReason, orchestratorAgent } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import { type Task, TaskState } from "@agent-reach/protocol/task";
import { type TaskInfo, toTaskInfo } from "../caller/task-info.ts";
import type { Connection } from "../connection/connection.ts";
import { sideBySide } from "../connection/side-by-side.ts";
import { receive, roles } from "../payloads/receive.ts";
import type { MissingReply } from "../together/together.ts";
import { definitionKey, type Outline, outlineOf, type PinnedStep } from "./run-layout.ts";
import type { TraceNode } from "./trace.ts";

/** Each is by the id of the task that it is about. */
export interface Details {
  /** The steps that a run began with. */
  outlines: Map<string, Outline>;
  /** For a run: by a step's key, the task that already had that step's idempotency key. */
  joined: Map<string, Map<string, TaskInfo>>;
  /** For a question, a decision's record or the mark of a failure. */
  facts: Map<string, Pick<TraceNode, "question" | "by" | "verdict" | "error">>;
  /** For a decision's record or its count of ballots: the voters who gave none that counts. */
  missing: Map<string, MissingReply[]>;
}

interface JournalEntry {
  runId: string;
  notes: { type: string; key: string; taskId: string }[];
}

export const readsAtOnce = 32;

export async function readDetails(connection: Connection, tasks: readonly TaskInfo[]): Promise<Details> {
  const details: Details = { outlines: new Map(), joined: new Map(), facts: new Map(), missing: new Map() };
  const runIds = new Set(tasks.filter(({ agent }) => agent === orchestratorAgent).map(({ id }) => id));

  async function payloadsOf<Output>(id: string): Promise<{ input?: unknown; output?: Output }> {
    const task = await findTask(connection, id);
    if (!task) return {};
    const input = await receive(connection, JSON.parse, roles.input, task.input);
    if (task.state !== TaskState.SUCCEEDED) return { input };
    return { input, output: (await receive(connection, JSON.parse, roles.output, task.output)) as Output };
  }

  async function readJournal(id: string, runId: string): Promise<void> {
    const { output } = await payloadsOf<JournalEntry>(id);
    // A retry inherits the entries of the runs before it.
    const notes = output?.runId === runId ? output.notes.filter(({ type }) => type === "joined") : [];
    await sideBySide(notes, readsAtOnce, async ({ key, taskId }) => {
      const task = await findTask(connection, taskId);
      if (task) details.joined.set(runId, (details.joined.get(runId) ?? new Map()).set(key, toTaskInfo(task)));
    });
  }

  await sideBySide(tasks, readsAtOnce, async ({ id, capability, key = "", parentId = "" }) => {
    const isStep = capability === builtIn.step;
    if (runIds.has(id)) {
      const { output } = await payloadsOf<{ workflow: { steps: PinnedStep[] } }>(childId(id, definitionKey));
      if (output) details.outlines.set(id, outlineOf(output.workflow.steps));
    } else if (capability === builtIn.ask) {
      const { input, output } = await payloadsOf<{ by: string }>(id);
      details.facts.set(id, { question: (input as { question: string } | undefined)?.question, by: output?.by });
    } else if (isStep && /\/~(record|ballots)$/.test(key)) {
      const { verdict, missing } = (await payloadsOf<{ verdict?: unknown; missing?: unknown } | null>(id)).output ?? {};
      if (typeof verdict === "string") details.facts.set(id, { verdict });
      if (Array.isArray(missing)) details.missing.set(id, missing);
    } else if (isStep && runIds.has(parentId)) {
      if (key.endsWith("/~failed")) details.facts.set(id, { error: (await payloadsOf<TraceNode["error"]>(id)).output });
      else if (key.startsWith("~journal/")) await readJournal(id, parentId);
    }
  });
  return details;
}

/** Undefined if it is no longer kept, or is not for this token to read. */
export async function findTask(connection: Connection, id: string): Promise<Task | undefined> {
  try {
    return (await connection.unary(RouterService.method.getTask, { id })).task;
  } catch (error) {
    if (hasReason(error, "NOT_FOUND") || hasReason(error, "PERMISSION_DENIED")) return undefined;
    throw error;
  }
}
