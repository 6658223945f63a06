import { pause, quote, ReachError } from "@agent-reach/protocol";
import { OperatorService } from "@agent-reach/protocol/operator";
import type { Connection } from "../connection/connection.ts";
import { type InstanceInfo, listInstances } from "../registry/instances.ts";
import { abortSignal, checkOptions, flag, name } from "../values/options.ts";

export interface DrainOptions {
  /** Resolves only once the instance has left, through any outage. */
  wait?: boolean | undefined;
  /** Aborting it only stops the waiting. */
  signal?: AbortSignal | undefined;
}

export interface DrainOutcome {
  /** The whole id. */
  instance: string;
  agent: string;
  status: "draining" | "gone";
}

const pollMs = 250;
const maxNamed = 5;

export async function drain(connection: Connection, prefix: string, options: DrainOptions = {}): Promise<DrainOutcome> {
  name("the instance", prefix);
  checkOptions("drain", options, { wait: flag, signal: abortSignal });
  const { wait, signal } = options;
  const { id: instanceId, name: agent } = findInstance(await listInstances(connection), prefix);
  const patienceMs = wait ? Number.POSITIVE_INFINITY : undefined;
  for (;;) {
    const { gone } = await connection.unary(
      OperatorService.method.drainInstance,
      { instanceId },
      { signal, patienceMs },
    );
    if (gone || !wait) return { instance: instanceId, agent, status: gone ? "gone" : "draining" };
    await pause(pollMs, signal ?? connection.closed);
  }
}

function findInstance(instances: InstanceInfo[], prefix: string): InstanceInfo {
  const exact = instances.find(({ id }) => id === prefix);
  if (exact) return exact;
  // Those that have gone count too, or the same words, typed again, would drain another.
  const [first, ...others] = instances.filter(({ id }) => id.startsWith(prefix));
  if (first && others.length === 0) return first;
  if (first) {
    const message = `${others.length + 1} instances have an id that begins with ${quote(prefix)}`;
    throw new ReachError("INVALID_ARGUMENT", `${message}: ${describe([first, ...others])}; give more of it`);
  }
  const namesakes = instances.filter(({ name, status }) => name === prefix && status !== "gone");
  const hint = namesakes.length > 0 ? `that is an agent, so name one of ${describe(namesakes)}` : 'see "reach agents"';
  throw new ReachError("NOT_FOUND", `no instance has an id that begins with ${quote(prefix)}; ${hint}`);
}

function describe(instances: InstanceInfo[]): string {
  const ids = instances.slice(0, maxNamed).map(({ id }) => id);
  return `${ids.join(", ")}${instances.length > maxNamed ? " and more" : ""}`;
}
