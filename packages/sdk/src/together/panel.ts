import { defaultLimits, maxPanel, pause, quote, ReachError } from "@agent-reach/protocol";
import { abortedError } from "../connection/connection.ts";
import { listCapabilities } from "../registry/capabilities.ts";
import { listInstances } from "../registry/instances.ts";
import type { Sitting } from "./sitting.ts";
import type { GatherOptions } from "./together.ts";

export interface Panel {
  /** By name. */
  agents: string[];
  /** What was left of the deadline when they were chosen. */
  leftMs?: number | undefined;
}

const lookAgainMs = 250;

/** Chooses who is asked, as soon as `fewest` agents are live. */
export async function seatPanel(sitting: Sitting, options: GatherOptions, fewest: number): Promise<Panel> {
  const { count, deadlineMs, signal } = options;
  const { capability, parts, task } = sitting;
  const began = performance.now();
  const patienceMs = Math.min(deadlineMs ?? Number.POSITIVE_INFINITY, defaultLimits.noAgentMs);
  let live = await leastBusyFirst(sitting, options);
  if (live.length === 0 && (await listCapabilities(parts.connection, capability)).length === 0) {
    const message = `no agent has registered ${quote(capability)}; "reach capabilities" lists what is known`;
    throw new ReachError("UNKNOWN_CAPABILITY", message);
  }
  while (live.length < fewest) {
    if (performance.now() - began >= patienceMs) throw tooFew(capability, live, fewest);
    await pause(lookAgainMs, signal);
    if (task?.ending) throw task.ending;
    if (signal?.aborted) throw abortedError(signal);
    live = await leastBusyFirst(sitting, options);
  }
  if (count === undefined && live.length > maxPanel) {
    const message = `${live.length} agents offer ${quote(capability)}, and at most ${maxPanel} can be asked; give a count`;
    throw new ReachError("TOO_LARGE", message);
  }
  const leftMs = deadlineMs && Math.max(1, Math.ceil(deadlineMs - (performance.now() - began)));
  return { agents: live.slice(0, count).sort(), leftMs };
}

async function leastBusyFirst(
  { capability, parts }: Sitting,
  { agentTags, version }: GatherOptions,
): Promise<string[]> {
  const filter = { capability, tags: agentTags, status: ["idle", "busy"] } as const;
  const instances = await listInstances(parts.connection, filter, version);
  // Loads are reported only with heartbeats, so equal ones are told apart by chance, or a burst would all go one way.
  const loads = new Map<string, { active: number; slots: number; lot: number }>();
  for (const { name, active, concurrency } of instances) {
    const load = loads.get(name) ?? { active: 0, slots: 0, lot: Math.random() };
    loads.set(name, { ...load, active: load.active + active, slots: load.slots + concurrency });
  }
  return [...loads]
    .sort(([, a], [, b]) => a.active / a.slots - b.active / b.slots || a.lot - b.lot)
    .map(([name]) => name);
}

function tooFew(capability: string, live: string[], fewest: number): ReachError {
  const who = live.length === 0 ? "none is live" : `only ${live.toSorted().map(quote).join(", ")} matched`;
  const advice = "start more under other names, since instances of one agent count once, or lower the quorum";
  return new ReachError(
    "NO_AGENT",
    `it takes ${fewest} distinct agent(s) for ${quote(capability)}, and ${who}; ${advice}`,
  );
}
