// What every `reach attach` has in common: the agent's flags, and its life.
import type { Agent, Mesh, ServeOptions } from "@agent-reach/sdk";
import type { Command } from "commander";
import type { ClientFlags } from "../define-command.ts";
import { collect, parseDuration, wholeNumber } from "../input/flag-values.ts";
import { describeFailure } from "../output/failure.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { stopSignal, whenAborted } from "../stop-signal.ts";

export interface AgentFlags extends ClientFlags {
  name?: string;
  prefix?: string;
  tag?: string[];
  concurrency?: number;
  drainTimeout?: number;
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
  if (flags.name !== undefined) return flags.name;
  // Only the admin token may serve under a name that is not its own.
  const { identity, tokenId = "admin" } = await mesh.whoami();
  if (tokenId !== "admin") return identity;
  const words = own.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["attached"];
  return [...words.join("-")].slice(0, 40).join("");
}

/** Serves until a signal or `reach drain`, and then lets the tasks in hand finish. */
export async function serveUntilStopped(
  mesh: Mesh,
  flags: AgentFlags,
  card: ServeOptions,
  onServing?: (agent: Agent) => void,
): Promise<void> {
  const stop = stopSignal();
  const agent = await mesh.serve({
    tags: flags.tag,
    concurrency: flags.concurrency,
    drainTimeoutMs: flags.drainTimeout,
    drainOnSigterm: false,
    onError: (error) => note(`reach: ${describeFailure(error)}`),
    ...card,
  });
  onServing?.(agent);
  const capabilities = Object.keys(card.capabilities);
  if (flags.json) await printJson({ ready: true, agent: card.name, capabilities, instance: agent.id });
  else await print(printable(`ready to serve ${capabilities.join(", ")} as ${card.name}, instance ${agent.id}`));
  const dismissal = await Promise.race([agent.closed, whenAborted(stop)]);
  if (dismissal === "refused") process.exitCode = 1;
  if (dismissal === "drained" && !flags.json) note('This instance was drained with "reach drain", and has left.');
  if (!dismissal && !flags.json) note("Finishing the tasks in hand; a second Ctrl-C stops at once.");
  await agent.close();
}
