// An A2A agent on the official SDK's server, whose work and faults a test scripts.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { text } from "node:stream/consumers";
import { AgentCard, formatSSEEvent, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import {
  AgentEvent,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from "@a2a-js/sdk/server";

export async function listen({ onTestFinished }, listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

/** `work` gets each message, and the means to reply. `intercept` may answer a request itself, and then gives true. */
export async function startOutsideAgent(context, work, { streaming = true, legacy = false, card = {} } = {}) {
  const agent = { messages: [], canceled: [], headers: [], intercept: (_method, _response) => false };
  const { url, server } = await listen(context, async (request, response) => {
    agent.headers.push(request.headers);
    if (request.method === "GET") return response.end(JSON.stringify(cardJson));
    const call = JSON.parse(await text(request));
    if (agent.intercept(call.method, response, call)) return;
    const reply = await transport.handle(call, new ServerCallContext());
    if (!reply[Symbol.asyncIterator]) return response.end(JSON.stringify(reply));
    try {
      for await (const event of reply) {
        if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(formatSSEEvent(event));
      }
      response.end();
    } catch (error) {
      response.end(
        JSON.stringify({ jsonrpc: "2.0", id: call.id, error: JsonRpcTransportHandler.mapToJSONRPCError(error) }),
      );
    }
  });
  const cardJson = {
    name: "Travel Planner",
    description: "Plans trips",
    version: "2.1.0",
    capabilities: { streaming },
    defaultInputModes: ["text/plain", "application/json"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "plan", name: "Plan", description: "Plans a trip", tags: [], examples: ["Lisbon in May"] }],
    ...(legacy
      ? { url, protocolVersion: "0.3.0" }
      : { supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }] }),
    ...card,
  };
  const statusOf = (state, words?) => ({
    state: `TASK_STATE_${state}`,
    message: words && { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: words }] },
  });
  const executor = {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      const received = Message.toJSON(userMessage);
      agent.messages.push(received);
      const ids = { taskId, contextId };
      const begin = () =>
        bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: statusOf("SUBMITTED") })));
      await work(received, {
        begin,
        status: (state, words?) =>
          bus.publish(
            AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: statusOf(state, words) })),
          ),
        add: (parts, artifactId = "a") =>
          bus.publish(
            AgentEvent.artifactUpdate(
              TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact: { artifactId, parts }, append: true }),
            ),
          ),
        reply: (words) =>
          bus.publish(AgentEvent.message(Message.fromJSON({ ...statusOf("", words).message, contextId }))),
      });
    },
    async cancelTask(taskId, bus) {
      agent.canceled.push(taskId);
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, status: statusOf("CANCELED") })));
    },
  };
  const handler = new DefaultRequestHandler(AgentCard.fromJSON(cardJson), new InMemoryTaskStore(), executor);
  const transport = legacy ? new LegacyJsonRpcTransportHandler(handler) : new JsonRpcTransportHandler(handler);
  return Object.assign(agent, { url, breakConnections: () => server.closeAllConnections() });
}
