// What the configuration and the live agents call for.
import type { Probe } from "@agent-reach/config/policies";
import type { Roster, Seat } from "../fleet/roster.ts";
import { digestOf } from "../task/digest.ts";
import type { Series } from "./series.ts";

type Version = Pick<Series, "agent" | "agentVersion">;

export interface Target extends Version {
  probe: Probe;
}

/** An input can be large, and each change of the roster asks again. */
const tests = new WeakMap<Probe, string>();

/** It covers what the probe tests, so one that comes to test something else has new series, with no results. */
export function seriesIdOf(probe: Probe, { agent, agentVersion }: Version): string {
  const test = tests.get(probe) ?? digestOf(probe.name, probe.capability, probe.input, JSON.stringify(probe.checks));
  tests.set(probe, test);
  return digestOf(test, agent, agentVersion);
}

/** The rest of a probe. A change in it starts a round at once, and leaves the results standing. */
export function termsOf({ timing, timeoutMs, tokenId }: Probe): string {
  return JSON.stringify([timing, timeoutMs, tokenId]);
}

/** Undefined if it was removed, or now tests something else. */
export function probeOf({ policies }: Roster, id: string, series: Series): Probe | undefined {
  const probe = policies.probes.get(series.probe);
  return probe && seriesIdOf(probe, series) === id ? probe : undefined;
}

/** By the id of their series. */
export function targetsIn(roster: Roster): Map<string, Target> {
  const targets = new Map<string, Target>();
  for (const probe of roster.policies.probes.values()) {
    const { seats } = roster.match({ capability: probe.capability });
    for (const { agent, agentVersion } of new Set(seats.map(({ offering }) => offering))) {
      targets.set(seriesIdOf(probe, { agent, agentVersion }), { probe, agent, agentVersion });
    }
  }
  return targets;
}

/**
 * Undefined if the version has no live instance. Any of its instances will do, but a selector knows only the
 * capability's version, so where another version of the agent shares that, one instance is named.
 */
export function selectorFor(
  roster: Roster,
  { capability, agent, agentVersion }: Series,
): { agent: string; version: string; instance?: string } | undefined {
  const isOwn = ({ offering }: Seat): boolean => offering.agentVersion === agentVersion;
  const own = roster.match({ capability, selector: { agent } }).seats.filter(isOwn);
  const seat = own[Math.floor(Math.random() * own.length)];
  if (!seat) return undefined;
  const selector = { agent, version: seat.offering.version };
  return roster.match({ capability, selector }).seats.every(isOwn)
    ? selector
    : { ...selector, instance: seat.member.instance };
}
