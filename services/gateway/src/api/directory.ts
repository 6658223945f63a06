import { quote, ReachError } from "@agent-reach/protocol";
import type { InstanceStatus } from "@agent-reach/sdk";
import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { text, texts } from "./query.ts";
import { instanceStatus, listOf, name, object, ref } from "./shapes.ts";

const offerings = object({ capabilities: listOf(ref("Capability")) });

/** Who is there, and what they can do. */
export const directoryOperations: Operation[] = [
  operation({
    id: "listAgents",
    method: "get",
    path: "/v1/agents",
    summary: "List the instances that are live or have recently gone",
    query: {
      name: text("The agent's.", name),
      capability: text("One that it offers.", name),
      tag: texts("All of them.", name),
      status: texts<InstanceStatus>("Any of them.", instanceStatus),
    },
    replies: { 200: jsonReply("By agent name.", object({ agents: listOf(ref("Agent")) })) },
    handle: async ({ mesh, query: { tag, ...filter } }) =>
      json({ agents: await mesh.agents({ ...filter, tags: tag }) }),
  }),
  operation({
    id: "listCapabilities",
    method: "get",
    path: "/v1/capabilities",
    summary: "List every version of every capability, for each agent that offers it",
    replies: { 200: jsonReply("By name, and then newest first.", offerings) },
    handle: async ({ mesh }) => json({ capabilities: await mesh.capabilities() }),
  }),
  operation({
    id: "getCapability",
    method: "get",
    path: "/v1/capabilities/{capability}",
    summary: "List the versions of one capability",
    replies: { 200: jsonReply("Newest first.", offerings) },
    async handle({ mesh, subject }) {
      const capabilities = await mesh.capabilities(subject);
      if (capabilities.length > 0) return json({ capabilities });
      throw new ReachError(
        "UNKNOWN_CAPABILITY",
        `this caller knows no capability ${quote(subject)}; see /v1/capabilities`,
      );
    },
  }),
  operation({
    id: "whoami",
    method: "get",
    path: "/v1/whoami",
    summary: "Say who the mesh takes this caller to be",
    replies: { 200: jsonReply("Where authentication is off, it has no token and no rights.", ref("Identity")) },
    handle: async ({ mesh }) => json(await mesh.whoami()),
  }),
];
