import { type Reading, useRead } from "../../mesh/reading.ts";
import { anyOf, type Lack, useViewer } from "../../mesh/rights.ts";
import type { Instance } from "../../mesh/wire.ts";

/** An agent, as its instances show it. Those that have gone count only if none is live. */
export interface Agent {
  name: string;
  status: string;
  live: number;
  active: number;
  slots: number;
  versions: string[];
  capabilities: string[];
  tags: string[];
  description: string | undefined;
}

/** Callers see the part of the registry that they may call. */
export function useRegistryLack(): Lack {
  const viewer = useViewer();
  return anyOf(viewer.lacksIn("read", "agents"), viewer.lacks("call"));
}

export function useInstances(name?: string): Reading<{ agents: Instance[] }> {
  return useRead("/agents", { name }, { enabled: !useRegistryLack() });
}

export function agentsOf(all: Instance[]): Agent[] {
  return [...Map.groupBy(all, ({ name }) => name)].map(([name, instances]) => {
    const live = instances.filter(({ status }) => status !== "gone");
    const counted = live.length > 0 ? live : instances;
    const distinct = (of: (instance: Instance) => string | string[]): string[] =>
      [...new Set(counted.flatMap(of))].sort();
    return {
      name,
      status: ["busy", "idle", "draining"].find((one) => live.some(({ status }) => status === one)) ?? "gone",
      live: live.length,
      active: live.reduce((sum, { active }) => sum + active, 0),
      slots: live.reduce((sum, { concurrency }) => sum + concurrency, 0),
      versions: distinct(({ version }) => version),
      capabilities: distinct(({ capabilities }) => capabilities.map((one) => one.name)),
      tags: distinct(({ tags }) => tags),
      description: counted[0]?.description || undefined,
    };
  });
}
