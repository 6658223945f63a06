// A task can be parked without limit, so a run of its earlier parked attempts is kept as one entry.
import type { EndedAttempt, TaskRecord, Usage } from "../../task/record.ts";

type Attempted = Pick<TaskRecord, "attempts">;

/** The latest attempts stay as they were, for whoever is watching them. */
const keptApart = 8;

/** How many attempts have ended, which is also the number of the last. */
export function attemptsEnded({ attempts }: Attempted): number {
  return attempts.reduce((count, { folded = 0 }) => count + 1 + folded, 0);
}

/** The attempts that the record lists, by their numbers. */
export function numbered({ attempts }: Attempted): [number: number, attempt: EndedAttempt][] {
  let number = 0;
  return attempts.map((attempt) => {
    number += 1 + (attempt.folded ?? 0);
    return [number, attempt];
  });
}

export function fold(attempts: readonly EndedAttempt[]): readonly EndedAttempt[] {
  const kept: EndedAttempt[] = [];
  for (const [index, attempt] of attempts.entries()) {
    const before = kept.at(-1);
    if (before?.outcome === "parked" && attempt.outcome === "parked" && index <= attempts.length - keptApart) {
      const folded = (before.folded ?? 0) + 1 + (attempt.folded ?? 0);
      kept[kept.length - 1] = { ...attempt, folded, usage: sum(before.usage, attempt.usage) };
    } else kept.push(attempt);
  }
  return kept;
}

function sum(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cost: a.cost + b.cost,
  };
}
