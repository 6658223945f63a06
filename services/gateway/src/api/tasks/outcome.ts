// Answers a request that waits for a task: with its output, with its failure, or with word that it goes on.
import { encodeName, hasReason, pause, ReachError } from "@agent-reach/protocol";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import type { Parts } from "../../parts.ts";
import { problem, statusOfFailedTask } from "../../problem.ts";
import { eventsUrlOf } from "../events/ticket.ts";
import { json } from "../json.ts";
import { type ApiRequest, type Reply, type Schema, urlOf } from "../operation.ts";
import { ref } from "../shapes.ts";
import { mediaTypes, wants } from "./options.ts";

export interface Wait {
  /** Resolves once the task is stored, if it ever is. */
  id: Promise<string>;
  output: Promise<unknown>;
  /** Undefined for as long as it takes. */
  patienceMs: number | undefined;
  /** Stops waiting, and leaves the task running. */
  leave(): void;
}

export const fileContent = { [mediaTypes.file]: { description: "An output that is one file." } };

export function outcomeReplies(output: Schema, more: Reply["content"]): Record<number, Reply> {
  return {
    200: {
      description: "The task's output.",
      content: { [mediaTypes.json]: output, ...more },
    },
    202: {
      description: "The time in `Prefer` has passed, and the task goes on.",
      content: { [mediaTypes.json]: ref("Task") },
    },
  };
}

export async function outcomeOf(request: ApiRequest, { id, output, patienceMs, leave }: Wait): Promise<Response> {
  const answered = new AbortController();
  let stored = false;
  const known = id.finally(() => (stored = true));
  const ending = output.then(
    (value) => ({ output: value as JsonText }),
    (error: unknown) => ({ error }),
  );
  try {
    const overdue = await Promise.race([
      ending.then(() => undefined),
      outOfPatience(request.parts, patienceMs, answered.signal).then(() => known),
    ]);
    if (overdue !== undefined) {
      if (patienceMs === undefined) return stopped(request, overdue);
      const task = await statusOf(request, overdue);
      if (!task.endedAt) return await accepted(request, task, { "preference-applied": `wait=${patienceMs / 1000}` });
    }
    const ended = await ending;
    if ("output" in ended) return await outputOf(request, ended.output);
    const status = stored ? statusOfFailedTask(ended.error) : undefined;
    if (status === undefined) throw ended.error;
    return problem(ended.error as ReachError, status);
  } finally {
    answered.abort();
    leave();
  }
}

/** A stopping gateway gives half its time to a request that cannot be answered with 202. The rest is for what stops next. */
function outOfPatience(
  { stopping, limits }: Parts,
  patienceMs: number | undefined,
  answered: AbortSignal,
): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => void pause(patienceMs === undefined ? limits.shutdownMs / 2 : 0, answered).then(resolve);
    if (patienceMs !== undefined) void pause(patienceMs, answered).then(resolve);
    if (stopping.aborted) stop();
    stopping.addEventListener("abort", stop);
    answered.addEventListener("abort", () => stopping.removeEventListener("abort", stop));
  });
}

function stopped(request: ApiRequest, taskId: string): Response {
  const message = `the gateway is stopping, and the task goes on; ask another for /v1/tasks/${taskId}/result`;
  return problem(new ReachError("UNAVAILABLE", message, { taskId }), 503, {
    location: urlOf(request, `/v1/tasks/${taskId}`),
  });
}

/** The task is stored, so an outage must not pass for a refusal, after which its caller would send it again. */
export async function statusOf({ mesh }: ApiRequest, id: string): Promise<{ id: string; endedAt?: Date | undefined }> {
  try {
    return await mesh.task(id).get({ payloads: false });
  } catch (error) {
    if (hasReason(error, "UNAVAILABLE")) return { id };
    throw error;
  }
}

export function accepted(
  request: ApiRequest,
  task: { id: string },
  headers: Record<string, string> = {},
): Promise<Response> {
  return json({ ...task, eventsUrl: eventsUrlOf(request, task.id) }, 202, {
    location: urlOf(request, `/v1/tasks/${task.id}`),
    ...headers,
  });
}

/** A file's own media type is its sender's word. As `text/html` it would run as a page of the gateway's origin. */
async function outputOf({ context }: ApiRequest, output: JsonText): Promise<Response> {
  const [file] = output.attachments;
  if (file?.pointer !== "" || !wants(context, "file")) return json(output);
  const name =
    file.value instanceof File ? `; filename*=UTF-8''${encodeName(file.value.name).replaceAll("%2E", ".")}` : "";
  return new Response(file.value, {
    headers: { "content-type": mediaTypes.file, "content-disposition": `attachment${name}` },
  });
}
