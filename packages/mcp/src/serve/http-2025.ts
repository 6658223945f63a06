// What the 2025 revisions keep in a session, with nothing kept: any replica takes any message of any session.

import { createHash, randomUUID } from "node:crypto";
import { isId, pause } from "@agent-reach/protocol";
import { unfinishedStates } from "@agent-reach/sdk/verbatim";
import {
  type InitializeRequest,
  isJSONRPCNotification,
  isJSONRPCResultResponse,
  type Transport,
} from "@modelcontextprotocol/server";
import { watchOffers } from "./offers.ts";
import { passOnOnce, requestFor, showsForms } from "./questions.ts";
import type { Session, Visit } from "./visit.ts";

export const sessionHeader = "mcp-session-id";
const formsMark = ".forms";
const label = "mcp.request";
/** A cancellation can overtake its call, so a task that is not found is looked for again after each of these. */
const lookAgainMs = [100, 400, 1500];
const keepAliveMs = 15_000;

/** It carries the one thing that later requests must know, and tells this client's request ids from all others'. */
export function newSessionId({ params }: InitializeRequest): string {
  return randomUUID() + (showsForms(params.capabilities) ? formsMark : "");
}

function labelsFor(sessionId: string, requestId: unknown): Record<string, string> {
  const request = JSON.stringify([sessionId, requestId]);
  return { [label]: createHash("sha256").update(request).digest("base64url").slice(0, 22) };
}

export function sessionOf(sessionId: string | null, transport: () => Transport | undefined): Session {
  return {
    takesForms: () => sessionId?.endsWith(formsMark) ?? false,
    ask(taskId, question, { mcpReq }) {
      // The id is all that the replica which gets the reply will know.
      const request = { jsonrpc: "2.0", id: `${taskId}:${question.id}`, ...requestFor(question) } as const;
      transport()
        ?.send(request, { relatedRequestId: mcpReq.id })
        .catch(() => {});
    },
    ...(sessionId && { labelsOf: ({ mcpReq }) => labelsFor(sessionId, mcpReq.id) }),
  };
}

/** Acts on a message that is about a call at some replica. False if it is not one of those. */
export async function takeAside(visit: Visit, sessionId: string | null, message: unknown): Promise<boolean> {
  if (isJSONRPCResultResponse(message)) {
    const [taskId = "", questionId = ""] = String(message.id).split(":");
    if (isId(taskId) && isId(questionId)) await passOnOnce(visit, taskId, questionId, message.result);
    return true;
  }
  if (!sessionId || !isJSONRPCNotification(message) || message.method !== "notifications/cancelled") return false;
  const filter = { labels: labelsFor(sessionId, message.params?.requestId), state: unfinishedStates, limit: 1 };
  for (const waitMs of [0, ...lookAgainMs]) {
    await pause(waitMs);
    // Its children inherit the label.
    const [task] = (await visit.mesh.tasks(filter)).tasks;
    if (!task) continue;
    await visit.mesh.task(task.rootId ?? task.id).cancel("its MCP client canceled the call");
    break;
  }
  return true;
}

/** The stream that a client opens with GET, to hear that the tools have changed. It ends when `signal` aborts. */
export async function changeStream(visit: Visit, signal: AbortSignal): Promise<Response> {
  const { readable, writable } = new TransformStream<string, Uint8Array>({
    transform: (text, stream) => stream.enqueue(Buffer.from(text)),
  });
  const writer = writable.getWriter();
  const write = (text: string): void => void writer.write(text).catch(() => {});
  const changed = JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
  let keepAlive: NodeJS.Timeout | undefined;
  const end = (): void => {
    clearInterval(keepAlive);
    writer.close().catch(() => {});
  };
  await watchOffers(visit, signal, () => write(`event: message\ndata: ${changed}\n\n`), end);
  keepAlive = setInterval(write, keepAliveMs, ": keepalive\n\n");
  write(": open\n\n");
  signal.addEventListener("abort", end);
  if (signal.aborted) end();
  const headers = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };
  return new Response(readable, { headers });
}
