// Which task a first message belongs to. A repeat joins the earlier task, unless that has ended after its sender went on
// with it: the sender then had the first reply, so this is no retry. Each later task is keyed by the one before it, and
// so has its own retries, on any replica.
import { randomUUID } from "node:crypto";
import type { Message, Part } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { hasReason, quote } from "@agent-reach/protocol";
import type { TaskInfo } from "@agent-reach/sdk";
import { type JsonText, sortMembers } from "@agent-reach/sdk/verbatim";
import { digestOf } from "../digest.ts";
import { inputOf } from "./input.ts";
import { mayAnswer } from "./questions.ts";
import { contextLabel, messageLabel } from "./task-view.ts";
import type { Visit } from "./visit.ts";

export interface Started {
  info: TaskInfo;
  duplicate: boolean;
}

/** The reason of a cancel by the task's own caller, by which it is known later. */
export const canceledBySender = "its A2A client canceled it";
/** On each task of a message but its first, so that the newest is found without a walk through them all. */
const repeatLabel = "a2a.repeatOf";
/** One or two are needed, and more only while the list of tasks lags. */
const maxSteps = 16;
const maxQuestionsRead = 20;

export async function taskFor(visit: Visit, { messageId, contextId, parts }: Message): Promise<Started> {
  const { mesh, capability, idempotencyKey: given, traceContext } = visit;
  const input = inputOf(given === undefined ? parts : parts.map(inOneOrder), (await visit.offering()).inputSchema);
  // One that is made up here is a session too, since the client goes on under it.
  const session = contextId || randomUUID();
  const labels = { [messageLabel]: messageId, [contextLabel]: session };
  async function submit(idempotencyKey: string, more = {}): Promise<Started> {
    const { id, duplicate } = await mesh
      .submit(capability, input, { idempotencyKey, session, traceContext, labels: { ...labels, ...more } })
      .catch((error) => {
        if (given !== undefined || !hasReason(error, "IDEMPOTENCY_CONFLICT") || !error.taskId) throw error;
        // The key covers the parts, so they were read by another schema the first time.
        return { id: error.taskId, duplicate: true };
      });
    return { info: await visit.task(id), duplicate };
  }
  if (given !== undefined) return submit(given);

  const digest = digestOf(messageId, contextId, parts);
  const key = `a2a:${digest}`;
  const isSpent = async ({ info, duplicate }: Started): Promise<boolean> => duplicate && wentOnWith(visit, info);
  const first = await submit(key);
  if (!(await isSpent(first))) return first;

  const { tasks } = await mesh.tasks({ capability, labels: { [repeatLabel]: digest } });
  const { caller, createdAt } = first.info;
  const newest = tasks.find(
    (one) => one.caller === caller && one.createdAt >= createdAt && one.idempotencyKey?.startsWith(key),
  );
  let nextKey = newest?.idempotencyKey ?? `${key}:${first.info.id}`;
  for (let steps = 0; steps < maxSteps; steps++) {
    const next = await submit(nextKey, { [repeatLabel]: digest });
    if (!(await isSpent(next))) return next;
    nextKey = `${key}:${next.info.id}`;
  }
  throw new RequestMalformedError(`the messageId ${quote(messageId)} has started too many tasks; use a new one`);
}

/** Whether the task has ended after its sender canceled it or answered it. What cannot be read proves nothing. */
async function wentOnWith(visit: Visit, { id: rootId, endedAt, state, error, caller }: TaskInfo): Promise<boolean> {
  if (!endedAt) return false;
  if (state === "canceled" && error?.message.includes(canceledBySender)) return true;
  if (!(await mayAnswer(visit))) return false;
  const { mesh, signal } = visit;
  const { tasks } = await mesh.tasks({ rootId, capability: "reach.ask", state: "succeeded", limit: maxQuestionsRead });
  for (const { id } of tasks) {
    const { text } = await mesh.task<JsonText>(id).result({ signal });
    if ((JSON.parse(text) as { by: string }).by === caller) return true;
  }
  return false;
}

/** The mesh compares a key's inputs byte for byte, and a client that has restarted writes a data part in another order. */
function inOneOrder(part: Part): Part {
  if (part.content?.$case !== "data") return part;
  return { ...part, content: { $case: "data", value: JSON.parse(JSON.stringify(part.content.value, sortMembers)) } };
}
