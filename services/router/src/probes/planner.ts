import type { ChoreParts } from "../chores.ts";
import type { Roster } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import { readSeries, replacing, type Series, timerOf } from "./series.ts";
import { probeOf, type Target, targetsIn, termsOf } from "./targets.ts";

const followMs = 250;
const page = 1000;

/**
 * Begins a series for each new probe or version, and wakes each that is out of date. It decides nothing else, since
 * its view may be stale. A namespace that has no probes pays a read for each change of its configuration.
 */
export function planProbes(parts: ChoreParts): void {
  const { scope, roster } = parts;
  let seen: { roster: Roster; targets: Map<string, Target> } = { roster: roster.current, targets: new Map() };
  scope.loops.every("following probes", followMs, async () => {
    const { current } = roster;
    if (current === seen.roster) return;
    const targets = targetsIn(current);
    const hasNews = [...targets.keys()].some((id) => !seen.targets.has(id));
    if (hasNews || current.policies !== seen.roster.policies) await align(parts, current, targets);
    seen = { roster: current, targets };
  });
  // For a store that has lost keys, and a version that came back just as its series was being put to rest.
  scope.loops.every("checking probes", scope.limits.reconcileMs, async () => {
    if (seen.targets.size > 0) await align(parts, roster.current, targetsIn(roster.current));
  });
}

async function align(parts: ChoreParts, roster: Roster, targets: ReadonlyMap<string, Target>): Promise<void> {
  const ids = new Set(targets.keys());
  for (let offset = 0, more = true; more; offset += page) {
    const listed = await parts.reader.range({ index: keys.probes, offset, limit: page });
    for (const { member } of listed) ids.add(member);
    more = listed.length === page;
  }
  await Promise.all([...ids].map((id) => alignOne(parts, roster, id, targets.get(id))));
}

async function alignOne(parts: ChoreParts, roster: Roster, id: string, target: Target | undefined): Promise<void> {
  const { scope, reader, committer, timers } = parts;
  for (;;) {
    const [stored, timer] = await Promise.all([readSeries(reader, id), reader.score(timerOf(id))]);
    const now = scope.store.now();
    const series = stored?.series ?? (target && newSeries(target, now));
    if (!series || (stored && timer !== undefined && isCurrent(roster, id, series, target))) return;
    // The new version keeps a round that began on an older view from putting the timer back.
    if ((await committer.commit(replacing(id, stored, series, { now, wakeAt: now }))).applied)
      return timers.expect(now);
  }
}

function newSeries({ probe, agent, agentVersion }: Target, dueAt: number): Series {
  return { probe: probe.name, capability: probe.capability, agent, agentVersion, terms: termsOf(probe), dueAt };
}

function isCurrent(roster: Roster, id: string, series: Series, target: Target | undefined): boolean {
  if (!target) return probeOf(roster, id, series) !== undefined;
  return series.dueAt !== undefined && series.terms === termsOf(target.probe);
}
