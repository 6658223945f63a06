// What is known of one version of an agent at one capability, and how evidence changes it.
import { ReachError } from "@agent-reach/protocol";
import type { Evidence, PerformanceSchema, ProbeResult, ProfileSchema } from "@agent-reach/protocol/profile";
import { type Mean, noSamples, scaled, withSamples } from "@agent-reach/service-kit";
import type { Message, MessageInitShape } from "@bufbuild/protobuf";

const profileFormat = 1;
const attemptWindow = 500;
/** Few callers rate, and a change in what they think should show soon. */
const ratingWindow = 20;
const maxPairings = 32;
/** Evidence that has faded below this says nothing. */
const leastWeight = 0.05;

const measures = ["success", "latency", "cost", "feedback"] as const;
export type Tally = Record<(typeof measures)[number], Mean>;

export interface Profile {
  /** When its tallies were last faded. */
  at: number;
  overall: Tally;
  pairings: [upstream: string, Tally][];
  probes: { probe: string; passed: boolean; message: string; taskId: string; at: number; expiresAt: number }[];
}

export type ProfileMessage = Exclude<MessageInitShape<typeof ProfileSchema>, Message>;

const blank: Tally = { success: noSamples, latency: noSamples, cost: noSamples, feedback: noSamples };

export const newProfile = (at: number): Profile => ({ at, overall: blank, pairings: [], probes: [] });

export const encodeProfile = (profile: Profile): string => JSON.stringify([profileFormat, profile]);

export function decodeProfile(text: string): Profile {
  const [format, profile] = JSON.parse(text);
  if (format === profileFormat) return profile;
  throw new ReachError(
    "INTERNAL",
    `a profile is stored in format ${format}, and this registry reads format ${profileFormat}; upgrade it`,
  );
}

export function faded(profile: Profile, now: number, halfLifeMs: number): Profile {
  const kept = 0.5 ** (Math.max(0, now - profile.at) / halfLifeMs);
  const fade = (tally: Tally): Tally =>
    Object.fromEntries(measures.map((measure) => [measure, scaled(tally[measure], kept)])) as Tally;
  return {
    at: Math.max(now, profile.at),
    overall: fade(profile.overall),
    pairings: profile.pairings
      .map(([upstream, tally]): [string, Tally] => [upstream, fade(tally)])
      .filter(([, tally]) => weightOf(tally) >= leastWeight),
    probes: profile.probes.filter(({ expiresAt }) => expiresAt > now),
  };
}

export function tallyOf({ attempts, successes, timed, latencyMs, cost }: Evidence): Tally {
  return {
    success: { weight: attempts, sum: successes },
    latency: { weight: timed, sum: latencyMs },
    cost: { weight: attempts, sum: cost },
    feedback: noSamples,
  };
}

export const ratingOf = (score: number): Tally => ({ ...blank, feedback: { weight: 1, sum: score } });

export function withTally(profile: Profile, news: Tally, upstream: string): Profile {
  const overall = added(profile.overall, news);
  if (upstream === "") return { ...profile, overall };
  const others = profile.pairings.filter(([name]) => name !== upstream);
  const own = added(profile.pairings.find(([name]) => name === upstream)?.[1] ?? blank, news);
  // The newest always stays, or a full list would never learn another.
  const pairings: Profile["pairings"] = [[upstream, own], ...others.slice(0, maxPairings - 1)];
  return { ...profile, overall, pairings: pairings.sort(([, a], [, b]) => weightOf(b) - weightOf(a)) };
}

export function withProbeResult(profile: Profile, result: ProbeResult): Profile {
  const { probe, passed, message, taskId } = result;
  const [at, expiresAt] = [Number(result.atMs), Number(result.expiresAtMs)];
  const earlier = profile.probes.find((each) => each.probe === probe);
  if (earlier && earlier.at > at) return profile;
  const probes = [
    ...profile.probes.filter((each) => each !== earlier),
    { probe, passed, message, taskId, at, expiresAt },
  ];
  return { ...profile, probes: probes.sort((a, b) => (a.probe < b.probe ? -1 : 1)) };
}

export function profileMessage({ overall, pairings, probes }: Profile): ProfileMessage {
  return {
    performance: performanceOf(overall),
    verified: probes.length > 0 && probes.every(({ passed }) => passed),
    probes: probes.map(({ at, expiresAt, ...rest }) => ({ ...rest, atMs: BigInt(at), expiresAtMs: BigInt(expiresAt) })),
    pairings: pairings.map(([upstreamAgent, tally]) => ({ upstreamAgent, performance: performanceOf(tally) })),
  };
}

const weightOf = ({ success, feedback }: Tally): number => success.weight + feedback.weight;

function added(tally: Tally, news: Tally): Tally {
  // Attempts wear ratings down too, or an agent whose callers rate only what they dislike would never recover.
  const ratings = scaled(tally.feedback, (1 - 1 / attemptWindow) ** news.success.weight);
  return {
    success: withSamples(tally.success, news.success, attemptWindow),
    latency: withSamples(tally.latency, news.latency, attemptWindow),
    cost: withSamples(tally.cost, news.cost, attemptWindow),
    feedback: withSamples(ratings, news.feedback, ratingWindow),
  };
}

function performanceOf({ success, latency, cost, feedback }: Tally): MessageInitShape<typeof PerformanceSchema> {
  const meanOf = ({ weight, sum }: Mean): number | undefined => (weight >= leastWeight ? sum / weight : undefined);
  return {
    attempts: success.weight,
    successRate: meanOf(success),
    latencyMs: meanOf(latency),
    cost: meanOf(cost),
    ratings: feedback.weight,
    feedback: meanOf(feedback),
  };
}
