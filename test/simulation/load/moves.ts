import type { Feature } from "../plan.ts";
import type { Random } from "../world/random.ts";
import type { Job } from "./jobs.ts";

/** One thing that a durable handler waits for. Its name is unique in its script. */
export type Move = { name: string; keyed?: boolean } & (
  | { kind: "step"; ms: number; tokens?: number; throwsFirst?: boolean; inner?: Move[] }
  | { kind: "call"; job: Job; byHandle?: boolean }
  | { kind: "sleep"; ms: number }
  | { kind: "ask"; timeoutMs?: number; default?: string }
  /** A child that nobody waits for, and that only its parent's ending ends. */
  | { kind: "stray" }
);

/** The moves of a stage are made side by side, in another order on each run, and all end before the next stage. */
export type Stage = Move[];

export const everyMove = (moves: Move[]): Move[] =>
  moves.flatMap((move) => [move, ...everyMove((move.kind === "step" && move.inner) || [])]);

export function drawStages(random: Random, uses: (feature: Feature) => boolean, child: () => Job): Stage[] {
  const maybe = <T>(probability: number, value: T) => (random.chance(probability) ? value : undefined);
  const kinds = [
    "step",
    "step",
    "call",
    "stray",
    ...(uses("sleeps") ? ["sleep"] : []),
    ...(uses("questions") ? ["ask"] : []),
  ];
  let made = 0;
  const draw = (nested: boolean): Move => {
    const kind = random.pick(kinds);
    const named = { name: `${kind}${made++}`, keyed: maybe(0.6, true) };
    if (kind === "call") return { ...named, kind, job: child(), byHandle: maybe(0.3, true) };
    // Sleeps with no key are told apart by their lengths.
    if (kind === "sleep") return { ...named, kind, ms: 20 * random.wholeDuration(1, 150) + made };
    if (kind === "ask") {
      const timeoutMs = maybe(0.6, random.wholeDuration(20, 3000));
      return { ...named, kind, timeoutMs, default: timeoutMs && maybe(0.5, "by default") };
    }
    if (kind === "stray") return { ...named, kind };
    return {
      ...named,
      kind: "step",
      ms: random.chance(0.3) ? 0 : random.wholeDuration(1, 400),
      tokens: uses("budgets") ? random.integer(1, 100) : undefined,
      throwsFirst: uses("retries") ? maybe(0.1, true) : undefined,
      inner: !nested && random.chance(0.2) ? [draw(true)] : undefined,
    };
  };
  const stage = () => Array.from({ length: random.integer(1, 3) }, () => draw(false));
  return Array.from({ length: random.integer(1, 3) }, stage);
}
