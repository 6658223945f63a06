import type { PauseTarget } from "@agent-reach/sdk";
import { json, membersOf } from "./json.ts";
import { type ApiRequest, jsonReply, type Operation, operation } from "./operation.ts";
import { listOf, object, ref } from "./shapes.ts";

const body = { schema: ref("PauseTarget"), required: true };

/** The ways to keep work from agents. */
export const pauseOperations: Operation[] = [
  operation({
    id: "listPauses",
    method: "get",
    path: "/v1/pauses",
    summary: "List what is paused",
    replies: { 200: jsonReply("Oldest first.", object({ pauses: listOf(ref("Pause")) })) },
    handle: async ({ mesh }) => json({ pauses: await mesh.pauses() }),
  }),
  operation({
    id: "pause",
    method: "post",
    path: "/v1/pause",
    summary: "Give agents no more work for a capability, an agent, a trace or everything",
    body,
    replies: { 200: jsonReply("It is in force. What runs goes on, and submits are stored.", ref("PauseOutcome")) },
    fails: ["NOT_FOUND"],
    handle: async (request) => json(await request.mesh.pause(await targetOf(request))),
  }),
  operation({
    id: "resume",
    method: "post",
    path: "/v1/resume",
    summary: "End the pause on exactly this target",
    body,
    replies: { 200: jsonReply("There is no `ended` if it was not paused.", ref("ResumeOutcome")) },
    fails: ["NOT_FOUND"],
    handle: async (request) => json(await request.mesh.resume(await targetOf(request))),
  }),
  operation({
    id: "drainInstance",
    method: "post",
    path: "/v1/instances/{id}/drain",
    summary: "Have an instance take no more work, finish what it has, and leave",
    replies: { 200: jsonReply("It has been told.", ref("DrainOutcome")) },
    handle: async ({ mesh, subject }) => json(await mesh.drain(subject)),
  }),
];

/** The SDK checks its members. */
async function targetOf({ context, parts }: ApiRequest): Promise<PauseTarget> {
  const given = await parts.bodies.read(context, parts.limits.maxInlinePayloadBytes);
  return membersOf(given, '{"capability":"order.create"}') as PauseTarget;
}
