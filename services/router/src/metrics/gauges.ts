// What stands in the store, and is the same from every replica.
import { allResidents, type Limits, otherName } from "@agent-reach/protocol";
import { BreakerState, type QueueStatus } from "@agent-reach/protocol/monitor";
import { gauge, type Labels, type Metric, type Sample } from "@agent-reach/service-kit";
import { type AlertKind, alertKinds, thresholdOf } from "../alerts/thresholds.ts";
import type { Roster } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import type { NamespaceStanding } from "../monitoring/standing.ts";
import { type Repairs, readRepairs } from "../reconciler/repairs.ts";
import type { Space } from "../space.ts";
import { limitedAmong } from "./limited.ts";

export interface Reading extends NamespaceStanding {
  namespace: string;
  policies: Roster["policies"];
  limited: ReadonlySet<string>;
  unarchived: number;
  repairs: Repairs["counts"];
}

const breakerStates = { closed: BreakerState.CLOSED, open: BreakerState.OPEN, half_open: BreakerState.HALF_OPEN };
const timed: ReadonlySet<AlertKind> = new Set(["latency", "no_agent", "untaken"]);

export async function readNamespace(space: Space): Promise<Reading> {
  const { scope, reader, roster } = space;
  const [standing, unarchived, repairs] = await Promise.all([
    space.standing.read(),
    reader.size(keys.archive),
    readRepairs(reader),
  ]);
  const limited = await limitedAmong(space, standing.queues);
  const { policies } = roster.current;
  return { ...standing, namespace: scope.namespace, policies, limited, unarchived, repairs: repairs?.counts ?? {} };
}

type Read = (queue: QueueStatus, reading: Reading) => Iterable<[variant: Labels, value: number | bigint | boolean]>;
type ByCapability = (read: Read) => Iterable<Sample>;

export function gaugesOf(readings: readonly Reading[], limits: Limits): Metric[] {
  const rows = readings.flatMap((reading) =>
    reading.queues.map((queue) => ({
      reading,
      queue,
      labels: { namespace: reading.namespace, capability: queue.capability },
    })),
  );
  function* byCapability(read: Read): Generator<Sample> {
    for (const { reading, queue, labels } of rows) {
      for (const [variant, value] of read(queue, reading)) yield { labels, variant, value: Number(value) };
    }
  }
  return [
    ...queueGauges(readings, byCapability),
    ...breakerGauges(byCapability),
    ...alertGauges(readings, byCapability, limits),
    ...namespaceGauges(readings),
  ];
}

function queueGauges(readings: readonly Reading[], byCapability: ByCapability): Metric[] {
  const ofQueue = (read: (queue: QueueStatus, reading: Reading) => number | bigint | boolean): Iterable<Sample> =>
    byCapability((queue, reading) => [[{}, read(queue, reading)]]);
  const ofResidents = ({ namespace, policies }: Reading): Sample[] =>
    allResidents.flatMap(({ kind, service, ownCapability }) =>
      [ownCapability, ...(kind === "Workflow" ? policies.workflows : policies.actions).keys()].map((capability) => ({
        labels: { namespace, capability },
        variant: { service },
        value: 1,
      })),
    );
  return [
    gauge(
      "reach_tasks_unfinished",
      "Tasks that have not ended.",
      ofQueue((queue) => queue.unfinished),
    ),
    gauge(
      "reach_queue_depth",
      "Tasks that are free to start, and not yet taken.",
      ofQueue((queue) => queue.queued),
    ),
    gauge(
      "reach_queue_age_seconds",
      "How long the first of them has been queued.",
      ofQueue((queue) => Number(queue.oldestMs) / 1000),
    ),
    gauge(
      "reach_queue_paused",
      "1 while the capability, or everything, is paused.",
      ofQueue((queue) => queue.paused),
    ),
    gauge(
      "reach_queue_limited",
      "1 while a limit or a pause holds a first task that has waited long.",
      ofQueue(({ capability }, { limited }) => limited.has(capability)),
    ),
    gauge(
      "reach_capability_instances",
      "Instances that offer it and take work.",
      ofQueue((queue) => queue.instances),
    ),
    gauge(
      "reach_capability_slots",
      "Their slots, which their other capabilities share.",
      ofQueue((queue) => queue.slots),
    ),
    gauge(
      "reach_capability_busy_slots",
      "Those of them that are in use.",
      ofQueue((queue) => queue.busySlots),
    ),
    gauge("reach_capability_service", "1 for the service that serves it, if any.", readings.flatMap(ofResidents)),
  ];
}

function breakerGauges(byCapability: ByCapability): Metric[] {
  return [
    gauge(
      "reach_breaker_state",
      "1 for the state that its breaker is in.",
      byCapability(({ breaker }) =>
        breaker ? Object.entries(breakerStates).map(([state, code]) => [{ state }, breaker.state === code]) : [],
      ),
    ),
    gauge(
      "reach_breaker_tripped_instances",
      "Instances whose own breakers are not closed.",
      byCapability(({ breaker }) => (breaker ? [[{}, breaker.trippedInstances.length]] : [])),
    ),
  ];
}

function alertGauges(readings: readonly Reading[], byCapability: ByCapability, limits: Limits): Metric[] {
  const thresholds: Read = ({ capability }, { policies }) =>
    alertKinds.flatMap((kind) => {
      const threshold = thresholdOf(kind, limits, policies.of(capability));
      return threshold === undefined ? [] : [[{ kind }, timed.has(kind) ? threshold / 1000 : threshold]];
    });
  function ofUnregistered({ namespace, policies, queues }: Reading): Sample[] {
    const thresholdMs = thresholdOf("no_agent", limits, policies.of(otherName));
    // A Policy gives it a row among the others.
    if (thresholdMs === undefined || queues.some(({ capability }) => capability === otherName)) return [];
    return [{ labels: { namespace, capability: otherName }, variant: { kind: "no_agent" }, value: thresholdMs / 1000 }];
  }
  return [
    gauge("reach_alert_threshold", "Of each alert that is not switched off: a share, tasks or seconds.", [
      ...byCapability(thresholds),
      ...readings.flatMap(ofUnregistered),
    ]),
    gauge("reach_alert_min_tasks", "The fewest tasks or attempts on which failures or latency fires.", [
      { labels: {}, value: limits.alertMinTasks },
    ]),
  ];
}

function namespaceGauges(readings: readonly Reading[]): Metric[] {
  const ofNamespace = (read: (reading: Reading) => number): Sample[] =>
    readings.map((reading) => ({ labels: { namespace: reading.namespace }, value: read(reading) }));
  return [
    gauge(
      "reach_instances",
      "Instances that take work.",
      ofNamespace((reading) => reading.instances),
    ),
    gauge(
      "reach_slots",
      "Their slots.",
      ofNamespace((reading) => reading.slots),
    ),
    gauge(
      "reach_busy_slots",
      "Those of them that are in use.",
      ofNamespace((reading) => reading.busySlots),
    ),
    gauge(
      "reach_dead_letters",
      "Dead letters that wait to be replayed or dropped.",
      ofNamespace((reading) => reading.deadLetters),
    ),
    gauge(
      "reach_archive_backlog",
      "Final tasks that have yet to move to history.",
      ofNamespace((reading) => reading.unarchived),
    ),
    gauge(
      "reach_repairs",
      "What the reconciler has put right.",
      readings.flatMap(({ namespace, repairs }) =>
        Object.entries(repairs).map(([kind, value]) => ({ labels: { namespace, kind }, value })),
      ),
    ),
  ];
}
