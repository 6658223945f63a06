import type { InstanceInfo } from "@agent-reach/sdk";
import { formatShare } from "./profiles.ts";
import { type Cell, facts, nameList, table } from "./table.ts";
import { formatAge } from "./times.ts";

const headings = ["INSTANCE", "STATUS", "SLOTS", "CPU", "MEMORY", "HOST", "PID", "ATTACHED", "SEEN"];

/** One agent's: each card once, and under it the instances that have it. */
export function describeInstances(instances: readonly InstanceInfo[]): string {
  const byCard = new Map<string, Cell[][]>();
  for (const instance of instances) {
    const card = describeCard(instance);
    const rows = byCard.get(card) ?? [headings];
    rows.push(rowOf(instance));
    byCard.set(card, rows);
  }
  return Array.from(byCard, ([card, rows]) => `${card}\n\n${table(rows)}`).join("\n\n");
}

export function capabilitiesOf({ capabilities }: InstanceInfo): string {
  return nameList(capabilities.map(({ name }) => name));
}

function describeCard(instance: InstanceInfo): string {
  return facts({
    agent: `${instance.name} ${instance.version}`,
    description: instance.description,
    capabilities: capabilitiesOf(instance),
    tags: nameList(instance.tags),
    confidence: instance.confidence,
    metadata: Object.keys(instance.metadata).length > 0 ? JSON.stringify(instance.metadata) : undefined,
  });
}

function rowOf({ id, status, active, concurrency, vitals, host, pid, attachedAt, lastSeenAt }: InstanceInfo): Cell[] {
  return [
    id,
    status,
    `${active}/${concurrency}`,
    vitals && formatShare(vitals.cpu),
    vitals && formatShare(vitals.memory),
    host,
    pid || undefined,
    formatAge(attachedAt),
    formatAge(lastSeenAt),
  ];
}
