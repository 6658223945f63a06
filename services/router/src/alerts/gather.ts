import { allResidents, isBuiltIn, otherName, residentServing } from "@agent-reach/protocol";
import { obstacleTo } from "../diagnosis/obstacle.ts";
import { Survey, type SurveyParts } from "../diagnosis/survey.ts";
import { countQueues, type QueueCounts } from "../monitoring/queue-counts.ts";
import { capabilitiesInUse } from "../patrol/capabilities.ts";
import type { Facts, Sums } from "./facts.ts";
import type { SignsOfCapability } from "./signs.ts";
import type { Stored } from "./stored.ts";
import { thresholdOf } from "./thresholds.ts";
import { findStall } from "./untaken.ts";

export interface Leads {
  watched: ReadonlyMap<string, Stored>;
  signs: ReadonlyMap<string, SignsOfCapability>;
  /** By capability; undefined if the hub does not answer. */
  readSums(): Promise<ReadonlyMap<string, Sums> | undefined>;
}

const fromSums = ["failures", "latency"] as const;
const noSums: Sums = { succeeded: 0, failed: 0, unfound: 0, attempts: 0, p95Ms: 0 };

/** The facts of each capability that may be in trouble. Any other costs a count of its queues. */
export async function gather(parts: SurveyParts, { watched, signs, readSums }: Leads): Promise<Facts[]> {
  const { limits } = parts.scope;
  const registryAnswers = await parts.roster.tryRefresh();
  const { policies } = parts.roster.current;
  const needsSums = [...signs].some(([capability, own]) =>
    fromSums.some((kind) => own[kind] && thresholdOf(kind, limits, policies.of(capability)) !== undefined),
  );
  const sums = needsSums ? await readSums() : undefined;
  const ofResidents = allResidents.map(({ ownCapability }) => ownCapability);
  const names = new Set([...(await capabilitiesInUse(parts)), ...ofResidents, ...watched.keys(), ...signs.keys()]);
  const counts = await countQueues(
    parts.reader,
    [...names].filter((name) => !isBuiltIn(name)),
  );
  const survey = await Survey.open(parts);
  const { roster, now } = survey;

  async function factsOf(capability: string, { unfinished, queued, first }: QueueCounts): Promise<Facts | undefined> {
    if (queued === 0 && !watched.has(capability) && !signs.has(capability)) return undefined;
    const policy = roster.policies.of(capability);
    const own = signs.get(capability) ?? {};
    const served =
      capability === otherName
        ? roster.knows(own.no_agent?.askedFor ?? "")
        : roster.match({ capability }).seats.length > 0;
    const isLong = queued > (thresholdOf("backlog", limits, policy) ?? queued);
    if (served && !isLong && !watched.has(capability) && !signs.has(capability)) return undefined;
    const mayStall = queued > 0 && (own.untaken ?? watched.get(capability)?.watches.untaken) !== undefined;
    const stallMs = mayStall ? thresholdOf("untaken", limits, policy) : undefined;
    const isOffered = residentServing(capability) || (roster.knows(capability) && !roster.retiredFrom(capability));
    const [obstacle, stall] = await Promise.all([
      obstacleTo(survey, { capability }, queued),
      stallMs === undefined ? undefined : findStall(survey, capability, stallMs),
    ]);
    const forgotten = registryAnswers && !isOffered && unfinished === 0;
    const measures = {
      queued,
      first,
      obstacle,
      served,
      stall,
      signs: own,
      sums: sums && (sums.get(capability) ?? noSums),
    };
    return { capability, now, policy, forgotten, registryAnswers, ...measures };
  }

  const found = await Promise.all([...counts].map(([capability, count]) => factsOf(capability, count)));
  return found.filter((facts) => facts !== undefined);
}
