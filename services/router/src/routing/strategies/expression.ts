// A policy's own filter and score. What they read of a task is worked out as it is queued, and the rest at each choice.
import { compile, Digits, fromJson, preview, type Result, staged, toJson } from "@agent-reach/config/expressions";
import type { candidateFields, WrittenStrategy } from "@agent-reach/config/policies";
import { digestOf } from "../../task/digest.ts";
import type { Contestant } from "../candidate.ts";
import { leastActive } from "./least-active.ts";
import { latencyOf } from "./lowest-latency.ts";
import type { Strategy } from "./strategy.ts";

type Facts = Record<keyof WrittenStrategy, Result[]>;

const marks = new WeakMap<WrittenStrategy, string>();

/** Begins the facts that were worked out for this strategy. It is empty for one that reads nothing of a task. */
export function markOf(written: WrittenStrategy): string {
  let mark = marks.get(written);
  if (mark === undefined) {
    const { filter, score } = earlyOf(written, () => null);
    mark = filter.length + score.length > 0 ? digestOf(written.filter ?? "", written.score ?? "").slice(0, 8) : "";
    marks.set(written, mark);
  }
  return mark;
}

/** Tasks with equal facts are alike to the strategy, and so can share a queue. */
export function factsOf(written: WrittenStrategy, task: () => unknown): string | undefined {
  const mark = markOf(written);
  return mark ? mark + toJson(earlyOf(written, task)).text : undefined;
}

function earlyOf({ filter, score }: WrittenStrategy, task: () => unknown): Facts {
  return { filter: filter ? staged(filter).early(task) : [], score: score ? staged(score).early(task) : [] };
}

/** Undefined for a task that was queued under another policy. Whoever takes that hands it back to be asked again. */
function evaluator(
  written: WrittenStrategy,
  which: keyof WrittenStrategy,
  facts = "",
): ((contestant: Contestant) => Result) | undefined {
  const [mark, source] = [markOf(written), written[which]];
  if (source === undefined || !facts.startsWith(mark)) return undefined;
  const early = mark ? (fromJson(facts.slice(mark.length)) as Facts)[which] : [];
  return (contestant) => staged(source).late(early, variableOf(contestant));
}

/** Gives why the filter excludes an instance, if it does. One that it cannot be evaluated for is excluded. */
export function filterOf(
  written: WrittenStrategy,
  facts: string | undefined,
): (contestant: Contestant) => string | undefined {
  const evaluate = evaluator(written, "filter", facts);
  return (contestant) => {
    const result = evaluate?.(contestant) ?? [true];
    if (typeof result === "string") return `is left out, since the strategy's filter failed: ${result}`;
    if (typeof result[0] === "boolean") return result[0] ? undefined : "does not pass the strategy's filter";
    return `is left out, since the strategy's filter gave ${preview(result[0])}, and not true or false`;
  };
}

export function filtersByLoad({ filter }: WrittenStrategy): boolean {
  const reads = filter === undefined ? [] : compile(filter).reads;
  return reads.some(({ path: [variable, field = "active"] }) => variable === "candidate" && field === "active");
}

export const expression: Strategy = (rivals, terms) => {
  const evaluate = evaluator(terms.policy?.strategy as WrittenStrategy, "score", terms.preference.facts);
  if (!evaluate) return leastActive(rivals, terms);
  return {
    score(contestant) {
      const result = evaluate(contestant);
      return typeof result === "string" ? undefined : numberOf(result[0]);
    },
    wins: "highest",
    note(contestant) {
      const result = evaluate(contestant);
      if (typeof result === "string") return `the strategy's score failed: ${result}`;
      return numberOf(result[0]) === undefined ? `the strategy's score is ${preview(result[0])}, and no number` : "";
    },
  };
};

function numberOf(value: unknown): number | undefined {
  if (value instanceof Digits) return Number(value.text);
  return typeof value === "number" || typeof value === "bigint" ? Number(value) : undefined;
}

/** What is not known has a value too, so that an expression does not fail on a newcomer. */
function variableOf(contestant: Contestant): Record<(typeof candidateFields)[number], unknown> {
  const { instance, offering, load, profile } = contestant;
  const { attempts = 0, successRate = 0.5, cost = 0, feedback = 0.5 } = profile?.performance ?? {};
  return {
    agent: offering.agent,
    agentVersion: offering.agentVersion,
    version: offering.version,
    instance,
    tags: offering.tags,
    metadata: offering.metadata(),
    confidence: offering.confidence,
    active: load.active,
    concurrency: load.concurrency,
    cpu: load.vitals?.cpu ?? 0,
    memory: load.vitals?.memory ?? 0,
    attempts,
    successRate,
    latencyMs: latencyOf(contestant) ?? 0,
    cost,
    feedback,
    verified: profile?.verified ?? false,
  };
}
