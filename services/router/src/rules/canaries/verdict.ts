// Whether a canary does worse than the versions that it is to replace.
import type { Canary } from "@agent-reach/config/policies";
import { type Mean, noSamples, withSamples } from "@agent-reach/service-kit";
import type { Sample } from "../../routing/observation.ts";
import { percent } from "../../routing/strategies/strategy.ts";

/** All but `latency` run from 0 to 1, and higher is better. */
const measures = ["success", "acceptance", "feedback", "latency"] as const;
export type Score = Record<(typeof measures)[number], Mean>;

export interface Scores {
  canary: Score;
  others: Score;
}

const blank: Score = { success: noSamples, acceptance: noSamples, feedback: noSamples, latency: noSamples };
export const noScores: Scores = { canary: blank, others: blank };

/** So that a long good record does not hide a turn for the worse. */
const window = 300;
const leastSamples = 10;
/** It is asked after every few attempts, so chance must pass this hardly ever: once in 30,000 separate looks. */
const leastSurprise = 16;
const leastTimed = 30;
const latencyNoiseMs = 50;

const one = (sum: number): Mean => ({ weight: 1, sum });

export function scoreOf({ verdict, latencyMs }: Sample): Score {
  return {
    success: verdict === "refused" ? noSamples : one(Number(verdict === "succeeded")),
    // Tasks are dealt out at random, so bad input falls on both sides alike.
    acceptance: one(Number(verdict !== "refused")),
    feedback: noSamples,
    latency: latencyMs === undefined ? noSamples : one(latencyMs),
  };
}

export const ratingOf = (score: number): Score => ({ ...blank, feedback: one(score) });

export function withScore(older: Score, newer: Score): Score {
  return Object.fromEntries(measures.map((of) => [of, withSamples(older[of], newer[of], window)])) as Score;
}

/** For people: how it is worse. Undefined while that could be chance, or is within the policy's bounds. */
export function shortfallOf({ canary, others }: Scores, { tolerance, maxSlowdown }: Canary): string | undefined {
  const means = (of: keyof Score): [number, number] => [
    canary[of].sum / canary[of].weight,
    others[of].sum / others[of].weight,
  ];
  const known = (of: keyof Score, least: number): boolean => Math.min(canary[of].weight, others[of].weight) >= least;
  const wordings = {
    success: (own: number, usual: number) => `it succeeds ${percent(own)} of the time, against ${percent(usual)}`,
    acceptance: (own: number, usual: number) =>
      `it refuses ${percent(1 - own)} of its tasks, against ${percent(1 - usual)}`,
    feedback: (own: number, usual: number) => `its feedback is ${own.toFixed(2)}, against ${usual.toFixed(2)}`,
  };
  for (const of of ["success", "acceptance", "feedback"] as const) {
    const [own, usual] = means(of);
    const isWorse = known(of, leastSamples) && usual - own > tolerance / 100;
    if (isWorse && surprise(canary[of], others[of]) >= leastSurprise) return wordings[of](own, usual);
  }
  const [ownMs, usualMs] = means("latency");
  if (!known("latency", leastTimed) || ownMs <= maxSlowdown * usualMs + latencyNoiseMs) return undefined;
  return `it takes ${Math.round(ownMs)} ms, against ${Math.round(usualMs)} ms`;
}

export function describeScores({ canary, others }: Scores = noScores): string {
  const describe = ({ success, latency, feedback }: Score): string =>
    [
      success.weight > 0
        ? `${percent(success.sum / success.weight)} of ${Math.round(success.weight)} attempts succeed`
        : "no attempt yet",
      latency.weight > 0 && `${Math.round(latency.sum / latency.weight)} ms`,
      feedback.weight > 0 && `feedback ${(feedback.sum / feedback.weight).toFixed(2)}`,
    ]
      .filter(Boolean)
      .join(", ");
  return `there: ${describe(canary)}; on the other versions: ${describe(others)}`;
}

/** The G statistic for two shares. Unlike a z-test, it does not take one failure in ten for proof. */
function surprise(a: Mean, b: Mean): number {
  const pooled = (a.sum + b.sum) / (a.weight + b.weight);
  const term = (seen: number, expected: number): number => (seen > 1e-9 ? seen * Math.log(seen / expected) : 0);
  const of = ({ weight, sum }: Mean): number => term(sum, weight * pooled) + term(weight - sum, weight * (1 - pooled));
  return 2 * (of(a) + of(b));
}
