import type { Offering } from "../fleet/card.ts";
import type { Roster } from "../fleet/roster.ts";
import type { Change } from "../task/change.ts";
import type { Ending, TaskEvent } from "../task/event.ts";
import type { Task, TaskRecord, Wait } from "../task/record.ts";

/**
 * A feature of the router. Each hook is pure: it reads what it is given, and adds to the change that is being
 * decided, so its guards and writes are committed with the task's own. It adds none for a task that does not use it.
 */
export interface Rule {
  /** Admit: may this task exist? It refuses by throwing a `ReachError`. */
  admit?(change: Change, submission: Submission): void;

  /** Gate: may it be queued now? If not, what does it wait for? */
  gate?(change: Change): Wait | undefined;
  /** Gate, after the take: may it start on this offering? If not it is handed back, and must not be taken there again. */
  gateClaim?(change: Change, offering: Offering, input: string): boolean;

  /** Choose: may this instance be given work? */
  eligible?(candidate: Candidate, context: ChoiceContext): boolean;
  /** Choose: negative if `a` is the better. A tie goes to the next rule. */
  compare?(a: Candidate, b: Candidate): number;

  /** Settle: how did this attempt end, and does another follow? It is given the verdict of the rules before it. */
  settleAttempt?(change: Change, verdict: Verdict): Verdict;
  /** Settle: the task has just become final. */
  settleTask?(change: Change): void;
  /** Settle: the other tasks that an ending affects, by a name that is also that of a hold and a timer. */
  aftermaths?: Record<string, Aftermath>;

  /** What happens when one of the rule's timers is due, by its kind. */
  timers?: Record<string, (record: TaskRecord) => TaskEvent>;
}

export interface Submission {
  namespace: string;
  input: string;
  /** The input, parsed. */
  value: unknown;
  roster: Roster;
  /** The attempt that asks for this task, and its task as just read. */
  parent: { taskId: string; fence: string; task: Task | undefined } | undefined;
  /** Final tasks that await history, as last counted. */
  unarchived: number;
}

export interface Verdict {
  ending: Ending;
  again: boolean;
}

/** Tasks too many for the ending's commit: each member of the index gets the event later, in pages. */
export interface Aftermath {
  index(endedId: string): string;
  event(ended: TaskRecord): TaskEvent;
}

/** An instance's load: exact on the replica that holds its stream, and slightly stale elsewhere. */
export interface Load {
  active: number;
  readonly concurrency: number;
  /** How long it has been silent. */
  readonly silentMs: number;
  /** Rises each time that any instance is chosen. */
  lastChosen: number;
}

export interface Candidate {
  offering: Offering;
  load: Load;
}

export interface ChoiceContext {
  limits: { leaseMs: number; leaseMarginMs: number };
}

type Hook = Exclude<keyof Rule, "aftermaths" | "timers">;

/** The rules' hooks, gathered by point. */
export type Rules = { readonly [Name in Hook]: readonly NonNullable<Rule[Name]>[] } & {
  readonly aftermaths: ReadonlyMap<string, Aftermath>;
  readonly timers: ReadonlyMap<string, (record: TaskRecord) => TaskEvent>;
};

export function gather(rules: readonly Rule[]): Rules {
  const hooks = <Name extends Hook>(name: Name): NonNullable<Rule[Name]>[] =>
    rules.map((rule) => rule[name]).filter((hook): hook is NonNullable<Rule[Name]> => hook !== undefined);
  return {
    admit: hooks("admit"),
    gate: hooks("gate"),
    gateClaim: hooks("gateClaim"),
    eligible: hooks("eligible"),
    compare: hooks("compare"),
    settleAttempt: hooks("settleAttempt"),
    settleTask: hooks("settleTask"),
    aftermaths: new Map(rules.flatMap((rule) => Object.entries(rule.aftermaths ?? {}))),
    timers: new Map(rules.flatMap((rule) => Object.entries(rule.timers ?? {}))),
  };
}
