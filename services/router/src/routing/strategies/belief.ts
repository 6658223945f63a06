// What `adaptive` believes of an instance: its own recent attempts, on top of what was known before them.
import type { Performance } from "@agent-reach/protocol/profile";
import { type Mean, noSamples, scaled } from "@agent-reach/service-kit";
import type { Contestant } from "../candidate.ts";
import { meanOf } from "../form.ts";
import { latencyOf } from "./lowest-latency.ts";

export interface Belief {
  success: number;
  /** The chance of a result that its caller likes; and what that could well be, for all that is known. */
  quality: number;
  hope: number;
  feedback: number | undefined;
  failedProbe: string | undefined;
  latencyMs: number | undefined;
  cost: number | undefined;
}

/** The most attempts that earlier knowledge stands for. It gives way as the instance makes its own. */
const maxPriorWeight = 4;
/** As if every agent began with this many full marks, so that one bad score is no verdict. */
const benefitOfDoubt = 2;
const leastPairedRatings = 3;
const afterFailedProbe = 0.5;

export function beliefIn(contestant: Contestant, upstream: string | undefined): Belief {
  const { form, overall, profile } = contestant;
  const paired = profile?.pairings.find(({ upstreamAgent }) => upstreamAgent === upstream)?.performance;
  const earlier = [successOf(paired), form === overall ? noSamples : overall.success, successOf(profile?.performance)];
  const prior = earlier.find(({ weight }) => weight > 0) ?? noSamples;
  const { weight, sum } = scaled(prior, Math.min(1, maxPriorWeight / prior.weight) / (1 + form.tries));
  const samples = form.success.weight + weight + 1;
  const success = (form.success.sum + sum + 0.5) / samples;
  // Refusals teach nothing of its success, but they do use up the curiosity.
  const doubt = Math.sqrt((success * (1 - success)) / (samples + (form.success.weight === 0 ? form.refusals : 0)));
  const rated = paired && paired.ratings >= leastPairedRatings ? paired : profile?.performance;
  const { ratings = 0, feedback } = rated ?? {};
  const liked = ((feedback ?? 1) * ratings + benefitOfDoubt) / (ratings + benefitOfDoubt);
  const failedProbe = profile?.probes.find(({ passed }) => !passed)?.probe;
  const worth = liked * (failedProbe === undefined ? 1 : afterFailedProbe);
  return {
    success,
    quality: success * worth,
    hope: Math.min(1, success + doubt) * worth,
    feedback,
    failedProbe,
    latencyMs: latencyOf(contestant),
    cost: meanOf(form.cost) ?? meanOf(overall.cost) ?? profile?.performance?.cost,
  };
}

function successOf(performance: Performance | undefined): Mean {
  const { attempts = 0, successRate } = performance ?? {};
  return successRate === undefined ? noSamples : { weight: attempts, sum: attempts * successRate };
}
