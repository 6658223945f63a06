// How an instance has done lately. A profile remembers hundreds of attempts; this must turn within dozens.
import { type Mean, noSamples, scaled } from "@agent-reach/service-kit";
import type { Sample } from "./observation.ts";

/** Its times are turns of its `Ladder`, but for those in milliseconds. */
export interface Form {
  success: Mean;
  latency: Mean;
  cost: Mean;
  /** How many of its attempts have succeeded or failed. */
  tries: number;
  seenAt: number;
  seenAtMs: number;
  succeededAt: number;
  /** Its refusals in a row, and when they began. */
  refusals: number;
  refusingSince: number;
  /** When this replica last picked it: for an offer, and for a take, since one task may pass through both. */
  pickedAt: { offer: number; take: number };
  takenAtMs: number;
}

/** What each of its own attempts leaves of the earlier ones. */
const keptOfSuccess = 1 - 1 / 40;
const keptOfLatency = 1 - 1 / 15;
/** What was known of it counts for half once this many attempts have gone to others. */
const halfLifeTurns = 150;

/** After so many refusals in a row, it may be the instance and not the input. */
export const keepsRefusing = ({ refusals }: Form): boolean => refusals >= 10;

/** The forms of the instances that compete for one kind of work. Its clock turns with each attempt of any of them. */
export class Ladder {
  clock = 0;
  readonly forms = new Map<string, Form>();

  formOf(instance: string): Form {
    let form = this.forms.get(instance);
    if (!form) {
      const { clock } = this;
      form = {
        success: noSamples,
        latency: noSamples,
        cost: noSamples,
        tries: 0,
        seenAt: clock,
        seenAtMs: 0,
        succeededAt: 0,
        refusals: 0,
        refusingSince: 0,
        pickedAt: { offer: clock, take: clock },
        takenAtMs: 0,
      };
      this.forms.set(instance, form);
    }
    return form;
  }

  add(instance: string, { verdict, latencyMs, cost }: Sample, now: number): void {
    const form = this.formOf(instance);
    const kept = 0.5 ** ((this.clock - form.seenAt) / halfLifeTurns);
    form.seenAt = ++this.clock;
    form.seenAtMs = now;
    if (verdict === "refused") {
      if (form.refusals++ === 0) form.refusingSince = this.clock;
      return;
    }
    form.tries++;
    form.refusals = 0;
    if (verdict === "succeeded") form.succeededAt = this.clock;
    form.success = plus(form.success, kept * keptOfSuccess, verdict === "succeeded" ? 1 : 0);
    form.cost = plus(form.cost, kept * keptOfLatency, cost);
    if (latencyMs !== undefined) form.latency = plus(form.latency, kept * keptOfLatency, latencyMs);
  }
}

function plus(mean: Mean, kept: number, sample: number): Mean {
  const { weight, sum } = scaled(mean, kept);
  return { weight: weight + 1, sum: sum + sample };
}

export const meanOf = ({ weight, sum }: Mean): number | undefined => (weight > 0 ? sum / weight : undefined);
