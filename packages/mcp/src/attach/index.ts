// An outside server's tools as an agent's capabilities.
import {
  checkName,
  compileSchema,
  fitsWildcard,
  messageOf,
  quote,
  ReachError,
  reservedPrefix,
} from "@agent-reach/protocol";
import type { Agent, CapabilityDefinition, JsonSchema, Mesh, ServeOptions } from "@agent-reach/sdk";
import type { Tool } from "@modelcontextprotocol/client";
import type { Link } from "./link.ts";
import { isIdempotent, relay } from "./relay.ts";

export { Link } from "./link.ts";
export type { Target } from "./session.ts";

export interface Offering {
  name: string;
  prefix: string;
  /** Names of tools, in which "*" is any text. */
  only?: readonly string[] | undefined;
  except?: readonly string[] | undefined;
  onTrouble(message: string): void;
}

export interface Attachment {
  card: ServeOptions;
  /** Keeps the agent's card in step with the server from now on. */
  follow(agent: Agent): void;
}

/** A card is at most 1 MiB in all. */
const maxDescription = 8000;

export function attach(mesh: Mesh, link: Link, offering: Offering): Attachment {
  const { name, prefix, only, except = [] } = offering;
  const told = new Set<string>();
  const tell = (message: string): void => {
    if (!told.has(message)) offering.onTrouble(message);
    told.add(message);
  };

  /** One schema that the mesh cannot use would have the whole card refused. The server still checks its own. */
  function usable(tool: Tool, side: "input" | "output"): JsonSchema | undefined {
    const schema = tool[`${side}Schema`];
    try {
      if (schema) compileSchema(`the ${side} schema of the tool ${quote(tool.name)}`, JSON.stringify(schema));
      return schema;
    } catch (error) {
      tell(`${messageOf(error)}; it is offered without`);
      return undefined;
    }
  }

  function unmatched(tools: readonly Tool[]): string[] {
    return [...(only ?? []), ...except].filter((pattern) => !tools.some((tool) => fitsWildcard(pattern, tool.name)));
  }

  function capabilities(): Record<string, CapabilityDefinition> {
    const tools = link.session?.tools ?? [];
    // A server may drop a tool later, and the rest are still served.
    if (link.session) for (const pattern of unmatched(tools)) tell(`the MCP server has no tool ${quote(pattern)}`);
    const among = (patterns: readonly string[], tool: Tool): boolean =>
      patterns.some((one) => fitsWildcard(one, tool.name));
    const wanted = tools.filter((tool) => (!only || among(only, tool)) && !among(except, tool));
    return Object.fromEntries(
      wanted.flatMap((tool) => {
        const obstacle = obstacleTo(tool, prefix + tool.name);
        if (obstacle) tell(`the tool ${quote(tool.name)} is left out, since ${obstacle}`);
        if (obstacle) return [];
        const definition: CapabilityDefinition = {
          description: (tool.description || tool.title || "").slice(0, maxDescription).replace(/\p{Cs}/gu, ""),
          input: usable(tool, "input"),
          output: usable(tool, "output"),
          idempotent: isIdempotent(tool),
          handler: (input, task) => relay(mesh, link, tool, input, task),
        };
        return [[prefix + tool.name, definition]];
      }),
    );
  }

  const offered = link.session?.tools;
  const strays = offered ? unmatched(offered) : [];
  if (offered && strays.length > 0) {
    const names = offered.map((tool) => quote(tool.name)).join(", ");
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the MCP server has no tool ${strays.map((one) => quote(one)).join(" or ")}; ` +
        (names ? `--only and --except take its own names, with no prefix: ${names}` : "it has none at all"),
    );
  }
  return {
    card: { name, description: link.session?.client.getServerVersion()?.title, capabilities: capabilities() },
    follow(agent) {
      link.onChange = () => {
        agent.update({ capabilities: capabilities() }).catch((error) => {
          offering.onTrouble(`the agent's capabilities stay as they were: ${messageOf(error)}`);
        });
      };
      if (link.session?.tools !== offered) link.onChange();
    },
  };
}

function obstacleTo(tool: Tool, capability: string): string | undefined {
  if (tool.execution?.taskSupport === "required")
    return "it needs the tasks of MCP 2025-11-25, which 2026-07-28 replaced";
  if (capability.startsWith(reservedPrefix)) return `names that begin with ${quote(reservedPrefix)} are the mesh's own`;
  try {
    checkName("its name", capability);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
