// The life of an agent that a command runs: `reach exec`, and every `reach attach`.
import type { Agent, Mesh, ServeOptions } from "@agent-reach/sdk";
import type { ClientFlags } from "./define-command.ts";
import { describeFailure } from "./output/failure.ts";
import { printJson } from "./output/json.ts";
import { printable } from "./output/printable.ts";
import { note, print } from "./output/streams.ts";
import { stopSignal, whenAborted } from "./stop-signal.ts";

export interface ServingFlags extends ClientFlags {
  name?: string;
  tag?: string[];
  concurrency?: number;
  drainTimeout?: number;
}

/** The name that the flag or the token gives, if either does. Only the admin token may serve under another's. */
export async function givenName(mesh: Mesh, flags: ServingFlags): Promise<string | undefined> {
  if (flags.name !== undefined) return flags.name;
  const { identity, tokenId = "admin" } = await mesh.whoami();
  return tokenId === "admin" ? undefined : identity;
}

/** Serves until a signal or `reach drain`, and then lets the tasks in hand finish. */
export async function serveUntilStopped(
  mesh: Mesh,
  flags: ServingFlags,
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
