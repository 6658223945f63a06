// For a mesh with more capabilities than a prompt has room for: two tools, whatever it offers.
import { ReachError } from "@agent-reach/protocol";
import type { CapabilityInfo } from "@agent-reach/sdk";
import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { callable, mayCallAny, offerOf } from "./offers.ts";
import type { Visit } from "./visit.ts";

const defaultLimit = 5;
const maxLimit = 50;
/** Names that a search with no match gives, so that the model can try the mesh's own words. */
const maxHints = 50;

export const findTool: Tool = {
  name: "find_tools",
  description:
    "Finds tools for a request, by their names, descriptions and examples. It gives the best first, each with the " +
    "schema of its arguments. Run one with call_tool.",
  inputSchema: {
    type: "object",
    properties: {
      query: { type: "string", description: "What is to be done, in a few words, such as: refund an order" },
      limit: { type: "integer", minimum: 1, maximum: maxLimit, default: defaultLimit },
    },
    required: ["query"],
  },
  annotations: { readOnlyHint: true },
};

export const callTool: Tool = {
  name: "call_tool",
  description: "Runs a tool that find_tools gave, and gives its result.",
  inputSchema: {
    type: "object",
    properties: {
      name: { type: "string", description: "The tool's name, as find_tools gave it" },
      arguments: { type: "object", additionalProperties: true, description: "They must fit the tool's inputSchema" },
    },
    required: ["name"],
  },
};

export async function find(visit: Visit, args: Record<string, unknown>): Promise<CallToolResult> {
  const { query } = args;
  const limit = args.limit ?? defaultLimit;
  if (typeof query !== "string") throw new ReachError("INVALID_INPUT", '"query" must be text, such as "send mail"');
  if (typeof limit !== "number" || !Number.isInteger(limit) || limit < 1 || limit > maxLimit) {
    throw new ReachError("INVALID_INPUT", `"limit" must be a whole number from 1 to ${maxLimit}`);
  }
  const best = query.trim() ? await ranked(visit, query, limit) : (await callable(visit)).slice(0, limit);
  const tools = best.map((capability) => offerOf(capability).tool);
  const found = { tools, ...(tools.length === 0 && { hint: await hintFor(visit) }) };
  return { content: [{ type: "text", text: JSON.stringify(found) }], structuredContent: found };
}

async function ranked(visit: Visit, query: string, limit: number): Promise<CapabilityInfo[]> {
  const { only, except } = visit.selection;
  const matches = mayCallAny(visit) ? await visit.mesh.find(query, { limit, only, except }) : [];
  return matches.map(({ capability, score: _, ...rest }) => ({ name: capability, ...rest }));
}

async function hintFor(visit: Visit): Promise<string> {
  const all = await callable(visit);
  const names = all.slice(0, maxHints).map(({ name }) => name);
  return `None of the ${all.length} tools fits that.${names.length ? ` Some are: ${names.join(", ")}` : ""}`;
}

export function namedCall({ name, arguments: args }: Record<string, unknown>): { name: string; args: unknown } {
  if (typeof name === "string") return { name, args };
  throw new ReachError("INVALID_INPUT", '"name" must be the name of a tool that find_tools gave');
}
