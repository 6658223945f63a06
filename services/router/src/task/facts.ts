import type { Guard, Versioned } from "@agent-reach/store";

export type ScoreGuard = Extract<Guard, { on: "score" }>;

export interface Excess {
  score: number;
  bound: number;
}

/** What earlier tries at one decision have found out, where they had presumed otherwise. */
export class Facts {
  readonly records = new Map<string, Versioned | undefined>();
  readonly #answers = new Map<string, boolean>();
  readonly #excesses = new Map<string, Excess>();

  excess(guard: ScoreGuard): Excess | undefined {
    return this.#excesses.get(JSON.stringify(guard));
  }

  noteExcess(guard: ScoreGuard, excess: Excess): void {
    this.#excesses.set(JSON.stringify(guard), excess);
  }

  reaches(index: string, size: number): boolean | undefined {
    return this.#answers.get(JSON.stringify([index, size]));
  }

  contains(index: string, member: string): boolean | undefined {
    return this.#answers.get(JSON.stringify([index, member]));
  }

  /** Takes note of a guard on an index that did not hold. */
  refute(guard: Extract<Guard, { on: "size" | "member" }>): this {
    const [question, answer] =
      guard.on === "member"
        ? [guard.member, !guard.present]
        : "atMost" in guard
          ? [guard.atMost + 1, true]
          : [guard.atLeast, false];
    this.#answers.set(JSON.stringify([guard.index, question]), answer);
    return this;
  }
}
