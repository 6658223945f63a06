/** Why one task has not ended. */
export interface Cause {
  reason: string;
  message: string;
  nextStep: string;
  until?: number | undefined;
  place?: number | undefined;
  blockers?: Blockers | undefined;
}

/** The tasks that a task waits for. */
export interface Blockers {
  ids: readonly string[];
  /** There may be others. */
  partial: boolean;
  /** Whether it needs them all to end. If not, the ending of any one may set it going. */
  needsAll?: true;
}
