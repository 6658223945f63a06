import type { Vitals } from "../../agents/vitals.ts";
import { busyness, type Contestant } from "../candidate.ts";
import { keepsRefusing } from "../form.ts";
import { describeLatency, latencyOf } from "./lowest-latency.ts";
import { percent, type Strategy } from "./strategy.ts";

export const load: Strategy = (rivals) => {
  const slowest = rivals.reduce((most, rival) => Math.max(most, latencyOf(rival) ?? 0), 0);
  const reported = rivals.flatMap(({ load }) => load.vitals ?? []);
  const average = (of: keyof Vitals): number => reported.reduce((sum, each) => sum + each[of] / reported.length, 0);
  // Reporting nothing must not pass for being idle.
  const usual = { cpu: average("cpu"), memory: average("memory") };
  function slowness(contestant: Contestant): number {
    const latency = latencyOf(contestant);
    // One that has been tried and has no latency has never succeeded.
    if (latency === undefined) return contestant.form.tries > 0 || keepsRefusing(contestant.form) ? 1 : 0;
    return latency > 0 ? Math.min(1, latency / slowest) : 0;
  }
  return {
    score(contestant) {
      const { cpu, memory } = contestant.load.vitals ?? usual;
      return 0.35 * Math.min(1, busyness(contestant)) + 0.25 * slowness(contestant) + 0.2 * cpu + 0.2 * memory;
    },
    wins: "lowest",
    note(contestant) {
      const { active, concurrency, vitals } = contestant.load;
      const uses = vitals
        ? `CPU ${percent(vitals.cpu)}, memory ${percent(vitals.memory)}`
        : "no CPU or memory reported";
      return `${active} of ${concurrency} slots, ${describeLatency(contestant)}, ${uses}`;
    },
  };
};
