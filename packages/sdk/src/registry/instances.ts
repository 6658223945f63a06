import * as wire from "@agent-reach/protocol/registry";
import type { Connection } from "../connection/connection.ts";
import { wholeList } from "../connection/pages.ts";
import { EnumNames } from "../values/enums.ts";
import { abortSignal, checkOptions, name, oneOf, oneOrMore, type Rules, tags } from "../values/options.ts";
import { dateOf } from "../values/time.ts";
import { type CapabilityInfo, toCapabilityInfo } from "./capabilities.ts";

export type InstanceStatus = "idle" | "busy" | "draining" | "gone";

/** One running process of an agent, with its card. */
export interface InstanceInfo {
  /** What a task's `instance` option takes. */
  id: string;
  /** The agent's. */
  name: string;
  version: string;
  description: string;
  tags: string[];
  concurrency: number;
  /** From 0 to 1, for those of its capabilities that give none. */
  confidence?: number | undefined;
  metadata: Record<string, unknown>;
  capabilities: CapabilityInfo[];
  status: InstanceStatus;
  /** Slots in use, as last reported. */
  active: number;
  /** What its process uses of the processors and the memory that it may use, each from 0 to 1, as last reported. */
  vitals?: { cpu: number; memory: number } | undefined;
  host: string;
  pid: number;
  routerId: string;
  attachedAt: Date;
  lastSeenAt: Date;
}

/** All that is given must match. */
export interface AgentFilter {
  name?: string | undefined;
  capability?: string | undefined;
  /** All of them. */
  tags?: readonly string[] | undefined;
  /** Any of them. */
  status?: InstanceStatus | readonly InstanceStatus[] | undefined;
}

export interface WatchAgentsOptions extends AgentFilter {
  /** Aborting it ends the watch with `CANCELED`. */
  signal?: AbortSignal | undefined;
}

const statuses = new EnumNames<InstanceStatus>(wire.InstanceStatus);
const filterRules: Rules<AgentFilter> = { name, capability: name, tags, status: oneOrMore(oneOf(statuses.names)) };

/** `version` is a semver range on the filter's capability. */
export async function listInstances(
  connection: Connection,
  options: AgentFilter = {},
  version?: string,
): Promise<InstanceInfo[]> {
  checkOptions("agents", options, filterRules);
  const filter = { ...toFilter(options), version };
  return wholeList(
    (pageToken) => connection.unary(wire.RegistryService.method.listInstances, { filter, pageToken }),
    (page) => page.instances.map(toInstanceInfo),
  );
}

export async function* watchInstances(
  connection: Connection,
  options: WatchAgentsOptions = {},
): AsyncGenerator<InstanceInfo, void> {
  checkOptions("watchAgents", options, { ...filterRules, signal: abortSignal });
  const request = { filter: toFilter(options) };
  const responses = connection.stream(wire.RegistryService.method.watchInstances, () => request, {
    signal: options.signal,
    principal: connection.self,
    patienceMs: Number.POSITIVE_INFINITY,
  });
  for await (const { instances } of responses) yield* instances.map(toInstanceInfo);
}

function toFilter(filter: AgentFilter): Partial<Omit<wire.InstanceFilter, "$typeName">> {
  return {
    agent: filter.name,
    capability: filter.capability,
    tags: filter.tags?.slice(),
    statuses: statuses.numbersOf(filter.status),
  };
}

function toInstanceInfo(instance: wire.Instance): InstanceInfo {
  const card = instance.card as wire.AgentCard;
  return {
    id: instance.id,
    name: card.name,
    version: card.version,
    description: card.description,
    tags: card.tags,
    concurrency: card.concurrency,
    confidence: card.confidence,
    metadata: JSON.parse(card.metadataJson || "{}"),
    capabilities: card.capabilities.map(toCapabilityInfo),
    status: statuses.nameOf(instance.status),
    active: instance.active,
    vitals: instance.vitals && { cpu: instance.vitals.cpu, memory: instance.vitals.memory },
    host: instance.host,
    pid: instance.pid,
    routerId: instance.routerId,
    attachedAt: dateOf(instance.attachedAtMs),
    lastSeenAt: dateOf(instance.lastSeenAtMs),
  };
}
