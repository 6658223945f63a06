// What every `reach attach` has in common: the agent's flags and its name.
import type { Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { collect, parseDuration, wholeNumber } from "../input/flag-values.ts";
import { givenName, type ServingFlags } from "../serving.ts";

export interface AgentFlags extends ServingFlags {
  prefix?: string;
}

export function withAgentFlags(command: Command): Command {
  return command
    .option("--name <name>", "the agent's name (default: the token's identity, or else the server's own)")
    .option("--prefix <text>", "what each capability's name begins with (default: the agent's name and a dot)")
    .option("--tag <tag>", "a tag of the agent (repeatable)", collect)
    .option("--concurrency <number>", "how many tasks run at once (default: 10)", wholeNumber(1, 10_000))
    .option("--drain-timeout <duration>", "how long tasks get to finish on a drain (default: 30s)", parseDuration);
}

/** `own` is what the outside server calls itself, such as "Travel Planner". */
export async function agentNameOf(mesh: Mesh, flags: AgentFlags, own: string): Promise<string> {
  const words = own.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["attached"];
  return (await givenName(mesh, flags)) ?? [...words.join("-")].slice(0, 40).join("");
}
