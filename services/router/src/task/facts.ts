import type { Guard, Versioned } from "@agent-reach/store";

/** What earlier tries at one decision have found out, where they had presumed otherwise. */
export class Facts {
  readonly records = new Map<string, Versioned | undefined>();
  readonly #answers = new Map<string, boolean>();

  reaches(index: string, size: number): boolean | undefined {
    return this.#answers.get(JSON.stringify([index, size]));
  }

  contains(index: string, member: string): boolean | undefined {
    return this.#answers.get(JSON.stringify([index, member]));
  }

  /** Takes note of a guard on an index that did not hold. */
  refute(guard: Extract<Guard, { index: string }>): this {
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
