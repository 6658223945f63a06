import { quote, ReachError } from "@agent-reach/protocol";
import type { InstanceStatus } from "@agent-reach/sdk";
import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { count, flag, required, text, texts } from "./query.ts";
import { instanceStatus, listOf, name, object, ref } from "./shapes.ts";

const offerings = object({ capabilities: listOf(ref("Capability")) });
const ranking = object(
  { matches: listOf(ref("Match")), hybrid: { type: "boolean", description: "An embedding model had its say." } },
  {
    warning: {
      type: "string",
      description: "Why a model that is set had no say, or not on all; or why matches are left out.",
    },
  },
);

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
    id: "findCapabilities",
    method: "get",
    path: "/v1/find",
    summary: "Rank what this caller may call by how well it fits a request in plain words",
    query: {
      query: required(text("What is to be done.", { type: "string", minLength: 1 }), "refund an order"),
      limit: count("The most to give; 5 by default.", 1, 100),
      only: texts("Patterns, of which a capability must match one.", name),
      except: texts("Patterns of which it must match none.", name),
      offline: flag("Also those that no live agent offers."),
    },
    replies: { 200: jsonReply("The best first, and none if nothing fits.", ranking) },
    handle: async ({ mesh, query: { query, ...options } }) => json(await mesh.rank(query, options)),
  }),
  operation({
    id: "listProfiles",
    method: "get",
    path: "/v1/profiles",
    summary: "List how well each version of an agent has done at each capability",
    query: { agent: text("Only this agent's.", name), capability: text("Only those for this capability.", name) },
    replies: {
      200: jsonReply("By agent, newest version and capability.", object({ profiles: listOf(ref("Profile")) })),
    },
    handle: async ({ mesh, query }) => json({ profiles: await mesh.profiles(query) }),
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
