import { finalStates } from "@agent-reach/sdk/verbatim";
import { ref, string } from "../api/shapes.ts";

const headers = {
  "webhook-id": "The same in every attempt and replay.",
  "webhook-timestamp": "Of this attempt, in seconds since 1970.",
  "webhook-signature": "`v1,SIGNATURE` for each of the namespace's secrets, with spaces between.",
};

const outcome = {
  type: "object",
  required: ["id", "namespace", "capability", "state", "caller", "labels"],
  properties: {
    id: string,
    namespace: string,
    capability: string,
    state: { enum: finalStates },
    caller: string,
    labels: { type: "object", additionalProperties: string },
    retryOf: { ...string, description: "The task that this one ran again." },
    output: {},
    outputOmitted: { const: true, description: "The output is large or has files: get `/v1/tasks/{id}/result`." },
    error: ref("Error"),
  },
};

const event = {
  type: "object",
  required: ["type", "timestamp", "data"],
  properties: {
    type: { enum: finalStates.map((state) => `task.${state}`) },
    timestamp: { ...string, format: "date-time", description: "When the task ended." },
    data: outcome,
  },
};

/** What the mesh sends, rather than serves. */
export const webhooks: object = {
  taskEnded: {
    post: {
      operationId: "reach__taskEnded",
      summary: "Goes to a task's `webhook` when it has ended, signed as Standard Webhooks specifies",
      security: [],
      parameters: Object.entries(headers).map(([name, description]) => ({
        name,
        in: "header",
        required: true,
        description,
        schema: string,
      })),
      requestBody: { required: true, content: { "application/json": { schema: event } } },
      responses: {
        "2XX": { description: "It is delivered." },
        410: { description: "It is not tried again." },
        default: { description: "It is tried again; after a 429 or a 503, when `Retry-After` says." },
      },
    },
  },
};
