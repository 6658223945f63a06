// The official client, in the protocol's own JSON, which is easier to read in a test than the SDK's objects.
import { randomUUID } from "node:crypto";
import { ListTasksRequest, Message, SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";

export const cardPath = (capability: string) => `/a2a/${encodeURIComponent(capability)}/.well-known/agent-card.json`;

export function message(parts, fields = {}) {
  return {
    messageId: randomUUID(),
    role: "ROLE_USER",
    parts: typeof parts === "string" ? [{ text: parts }] : parts,
    ...fields,
  };
}

/** `who` has the `fetch` that adds a token. */
export async function clientOf(who, gatewayUrl: string, capability: string, binding = "JSONRPC") {
  const options = { fetchImpl: who.fetch };
  const client = await new ClientFactory({
    transports: [binding === "JSONRPC" ? new JsonRpcTransportFactory(options) : new RestTransportFactory(options)],
    cardResolver: new DefaultAgentCardResolver(options),
  }).createFromUrl(`${gatewayUrl}/a2a/${encodeURIComponent(capability)}/`);
  const requestOf = (given, configuration) =>
    SendMessageRequest.fromJSON({ message: given.messageId ? given : message(given), configuration });
  async function* inJson(events) {
    for await (const event of events) yield StreamResponse.toJSON(event);
  }
  return {
    async send(given, configuration?) {
      const reply = await client.sendMessage(requestOf(given, configuration));
      return "messageId" in reply ? Message.toJSON(reply) : Task.toJSON(reply);
    },
    stream: (given, signal?) => inJson(client.sendMessageStream(requestOf(given, undefined), { signal })),
    subscribe: (id) => inJson(client.resubscribeTask({ id, tenant: "" })),
    get: async (id) => Task.toJSON(await client.getTask({ id, tenant: "" })),
    cancel: async (id) => Task.toJSON(await client.cancelTask({ id, tenant: "", metadata: undefined })),
    async list(filter = {}) {
      const page = await client.listTasks(ListTasksRequest.fromJSON(filter));
      return { ...page, tasks: page.tasks.map(Task.toJSON) };
    },
  };
}

const words = (parts = []) => parts.map(({ text, data }) => text ?? JSON.stringify(data)).join("|");
export const stateOf = ({ status }) => status.state.replace("TASK_STATE_", "");
export const saidBy = ({ status }) => words(status.message?.parts);
export const outputOf = (task) => words(task.artifacts?.[0].parts);

/** An event as one line: "=" replaces the artifact, "+" adds to it, and "." ends it. */
export function lineOf({ task, statusUpdate, artifactUpdate }) {
  if (task) return `task ${stateOf(task)}`;
  if (statusUpdate) return `${stateOf(statusUpdate)} ${saidBy(statusUpdate)}`.trim();
  const { artifact, append, lastChunk } = artifactUpdate;
  return `${append ? "+" : "="}${words(artifact.parts)}${lastChunk ? "." : ""}`;
}

/** Reads up to the line `last`, or to the end. The stream stays open. */
export async function linesOf(events, last?: string) {
  const lines: string[] = [];
  for (let next = await events.next(); !next.done; next = await events.next()) {
    if (lines.push(lineOf(next.value)) && lines.at(-1) === last) break;
  }
  return lines;
}

export function gate() {
  let open: (value?) => void;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
