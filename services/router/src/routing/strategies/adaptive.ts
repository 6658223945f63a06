// A bandit that ranks by an upper confidence bound, and so tries an instance for as long as it may be the best.
import { busyness, type Contestant } from "../candidate.ts";
import { keepsRefusing } from "../form.ts";
import { type Belief, beliefIn } from "./belief.ts";
import { describeLatency } from "./lowest-latency.ts";
import { type Hold, percent, type Strategy } from "./strategy.ts";
import { isNewcomer, trialsAmong } from "./trials.ts";

const trialOneIn = 40;
/** Together less than a half, so that neither speed nor thrift makes up for failing half the time. */
const speedWeight = 0.25;
const thriftWeight = 0.15;
/** Spreads work among near equals. */
const busyPenalty = 0.1;
/** Differences of this size are the network's. */
const latencyNoiseMs = 5;
/** As shares of the leader's quality: a hope below the first is worth waiting to avoid, and below the second is failing. */
const worse = 0.85;
const failing = 0.4;
const failingPatience = 5;

export const adaptive: Strategy = (rivals, { preference, patienceMs }) => {
  const beliefs = new Map<Contestant, Belief>();
  function beliefOf(contestant: Contestant): Belief {
    const belief = beliefs.get(contestant) ?? beliefIn(contestant, preference.after);
    beliefs.set(contestant, belief);
    return belief;
  }
  const topQuality = rivals.reduce((top, rival) => Math.max(top, beliefOf(rival).quality), 0);
  // It is easy to be quick and cheap while failing, so those that fail set no standard.
  const sound = rivals.map(beliefOf).filter(({ hope }) => hope >= failing * topQuality);
  const least = (of: "latencyMs" | "cost"): number =>
    sound.reduce((lowest, belief) => Math.min(lowest, belief[of] ?? lowest), Number.POSITIVE_INFINITY);
  const [quickest, cheapest] = [least("latencyMs"), least("cost")];
  function efficiencyOf({ latencyMs, cost }: Belief): number {
    const speed = latencyMs === undefined ? 1 : Math.min(1, (quickest + latencyNoiseMs) / (latencyMs + latencyNoiseMs));
    const thrift = cost ? Math.min(1, cheapest / cost) : 1;
    return 1 - speedWeight * (1 - speed) - thriftWeight * (1 - thrift);
  }
  const meritOf = (belief: Belief): number => belief.quality * efficiencyOf(belief);

  const lastSuccess = rivals.reduce((last, { form }) => Math.max(last, form.succeededAt), 0);
  /** Bad input would have been refused by the others too. */
  const refusesAll = ({ form }: Contestant): boolean => keepsRefusing(form) && lastSuccess > form.refusingSince;
  const leader = rivals
    .filter((rival) => !refusesAll(rival))
    .map(beliefOf)
    .reduce<Belief | undefined>((best, each) => (best && meritOf(best) >= meritOf(each) ? best : each), undefined);

  function hold(contestant: Contestant): Hold | undefined {
    const belief = beliefOf(contestant);
    if (!leader) return undefined;
    if (refusesAll(contestant)) return sparingly("refuses all the work that others do", patienceMs);
    return meritOf(belief) < meritOf(leader) ? holdBehind(leader, belief, patienceMs) : undefined;
  }
  // Each new upstream agent would otherwise have its first tasks go to those that are known to be worse.
  const isKnownWorse = (contestant: Contestant): boolean =>
    !isNewcomer(contestant.overall) && hold(contestant) !== undefined;
  const isTrial = trialsAmong(rivals, trialOneIn, { isKnownWorse });

  return {
    score(contestant) {
      const belief = beliefOf(contestant);
      const hope = refusesAll(contestant) ? 0 : belief.hope;
      return hope * efficiencyOf(belief) * (1 - busyPenalty * Math.min(1, busyness(contestant)));
    },
    wins: "highest",
    note(contestant) {
      const { success, feedback, failedProbe, cost } = beliefOf(contestant);
      const after = preference.after ? ` after ${JSON.stringify(preference.after)}` : "";
      const facts = [
        contestant.form.tries > 0 || contestant.profile
          ? `${percent(success)} likely to succeed${after}`
          : "not tried yet",
        failedProbe !== undefined && `fails the probe ${JSON.stringify(failedProbe)}`,
        describeLatency(contestant),
        feedback !== undefined && `feedback ${feedback.toFixed(2)}`,
        cost && `cost ${Number(cost.toPrecision(2))}`,
      ];
      return facts.filter(Boolean).join(", ");
    },
    // A probe will show when it has mended, at no caller's expense.
    isTrial: (contestant, picks) => beliefOf(contestant).failedProbe === undefined && isTrial(contestant, picks),
    hold,
  };
};

const sparingly = (why: string, patienceMs: number): Hold => ({
  ms: failingPatience * patienceMs,
  why,
  sparingly: true,
});

function holdBehind(leader: Belief, { hope, latencyMs = 0, cost = 0 }: Belief, patienceMs: number): Hold | undefined {
  if (hope < failing * leader.quality) return sparingly("does far worse than another", patienceMs);
  if (hope < worse * leader.quality) return { ms: patienceMs, why: "does worse than another" };
  // A leader with no cost may just not report it.
  if (cost > 2 * (leader.cost || cost)) return { ms: patienceMs, why: "costs over twice as much as another" };
  const { latencyMs: usualMs = latencyMs } = leader;
  if (latencyMs <= 2 * usualMs + latencyNoiseMs) return undefined;
  // To wait for longer than it would lose there would gain the task nothing.
  return { ms: Math.min(patienceMs, Math.round(latencyMs - usualMs)), why: "takes over twice as long as another" };
}
