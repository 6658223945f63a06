import type { Policy } from "@agent-reach/config/policies";
import type { Budget, FailureData, Principal } from "@agent-reach/protocol";
import type { BatchItem } from "@agent-reach/protocol/task";
import type { Listing, Meter } from "@agent-reach/store";
import type { Pauses } from "../controls/pauses.ts";
import type { Offering } from "../fleet/card.ts";
import type { Candidate } from "../routing/candidate.ts";
import type { Contest } from "../routing/contest.ts";
import type { Change } from "../task/change.ts";
import type { Conclusion, Ending, TaskEvent } from "../task/event.ts";
import type { Heritage } from "../task/heritage.ts";
import type { Task, TaskRecord, Wait } from "../task/record.ts";
import type { Lender, Mandate } from "./fences/authority.ts";
import type { Reused } from "./resume/rule.ts";

/**
 * A feature of the router. Each hook is pure: it reads what it is given, and adds to the change that is being
 * decided, so its guards and writes are committed with the task's own. It adds none for a task that does not use it.
 */
export interface Rule {
  /** Admit, before all else: adds to the record of every new task, even one that is stored as having failed. */
  annotate?(change: Change, submission: Submission): void;
  /** Admit: may this task exist? It refuses by throwing a `ReachError`, or a `Duplicate`. */
  admit?(change: Change, submission: Submission): void;

  /** Gate: may it be queued now? If not, what does it wait for, or how does it end without running? */
  gate?(change: Change): Wait | Conclusion | undefined;
  /** Gate, in the take: what bounds the tasks that this instance may start? */
  restrain?(taking: Taking): Restraint[];
  /** Gate, after the take: may it start on this offering? If not it is handed back, and must not be taken there again. */
  gateClaim?(change: Change, offering: Offering, input: string): boolean;

  /** Choose: may this instance be given work? */
  eligible?(candidate: Candidate, context: ChoiceContext): boolean;
  /** Choose, where a policy or a preference has a say: which instances are excluded, or must let a task wait first? */
  narrow?(contest: Contest): void;

  /** Settle: how did this attempt end, and does another follow? It is given the verdict of the rules before it. */
  settleAttempt?(change: Change, verdict: Verdict): Verdict;
  /** Settle: its attempt has used this much more. */
  settleUsage?(change: Change, used: { tokens: number; cost: number }): void;
  /** Settle: its handler is suspended, and `awaiting` says on what. */
  settleWait?(change: Change): void;
  /** Settle: the task has just become final. */
  settleTask?(change: Change): void;
  /** Settle: what an ending does to the tasks that follow it, by their relation to it. */
  aftermaths?: Record<string, Aftermath>;

  /** What happens when one of the rule's timers is due, by its kind. */
  timers?: Record<string, (record: TaskRecord) => TaskEvent>;
}

export interface Submission extends Sequel {
  namespace: string;
  /** Who sends it. */
  principal: Principal;
  /** Whose rights it is judged by: its sender's, unless it borrows another's. */
  authority: Principal;
  lender?: Lender | undefined;
  input: string;
  /** The input, parsed. */
  value: unknown;
  /** What a step was submitted with, which is stored as its output and not as its input. */
  stepResult?: string | undefined;
  idempotencyKey: string | undefined;
  batch: BatchItem | undefined;
  /** For its own tree, as its caller asked. */
  budget?: Budget | undefined;
  /** The attempt that asks for this task, and its task as just read. */
  parent: { taskId: string; fence: string; task: Task | undefined } | undefined;
  /** The records of the tasks that it depends on, as just read. */
  dependencies: readonly TaskRecord[] | undefined;
  /** The ids of its ancestors that were given the same work. */
  repeats?: readonly string[] | undefined;
  /** Whether a task on its ordering key was submitted just before it. */
  behindAnother: boolean;
  /** Final tasks that await history, as last counted. */
  unarchived: number;
}

/** What the router adds when it makes a task out of an earlier one. */
export interface Sequel {
  /** It is a run that a notice starts, and so takes its heritage from a task of somebody else's. */
  triggered?: true | undefined;
  /** Must be there, and is removed by the commit that stores the task, so that it is made once. Else VERSION_CONFLICT. */
  ticket?: Listing | undefined;
  /** The final task that this one runs again. */
  retryOf?: TaskRecord | undefined;
  /** It reuses nothing that `retryOf` did. */
  fromStart?: boolean | undefined;
  reused?: Reused | undefined;
  /** Of the task or the notice that led to it. */
  heritage?: Heritage | undefined;
  /** Whose rights it has. */
  mandate?: Mandate | undefined;
  /** The runaway that it is to settle, and whose child it becomes. */
  arbitrates?: TaskRecord | undefined;
  /** The task whose outcome it is to deliver to a webhook, or the alert. */
  reports?: string | undefined;
  probe?: TaskRecord["probe"];
  /** Stores it as having failed so, and asks no rule: for a refusal that has no caller to go to. */
  failure?: FailureData | undefined;
}

/** Not an error to the caller: an earlier task stands for the one that it submits. */
export class Duplicate {
  readonly taskId: string;

  constructor(taskId: string) {
    this.taskId = taskId;
  }
}

export interface Verdict {
  ending: Ending;
  /** True at first unless it succeeded. A rule may only make it false. */
  again: boolean;
  /** The task's error, if it is not the attempt's. A hand-back that is not followed by another attempt needs one. */
  error?: FailureData;
}

/** Tasks too many for the ending's commit: each follower gets the event later, in pages. */
export interface Aftermath {
  needsOutput?: true;
  event(ended: TaskRecord, output: string | undefined): TaskEvent;
}

export interface Taking {
  capability: string;
  agent: string;
  instance: string;
  policy: Policy | undefined;
  pauses: Pauses;
}

export interface Restraint {
  reason: "paused" | "breaker" | "rate_limit" | "concurrency_limit";
  /** For people: what holds a task back when this allows nothing, and what they can do about it. */
  message: string;
  nextStep: string;
  /** With none, it allows nothing. */
  meter?: Meter;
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
    annotate: hooks("annotate"),
    admit: hooks("admit"),
    gate: hooks("gate"),
    restrain: hooks("restrain"),
    gateClaim: hooks("gateClaim"),
    eligible: hooks("eligible"),
    narrow: hooks("narrow"),
    settleAttempt: hooks("settleAttempt"),
    settleUsage: hooks("settleUsage"),
    settleWait: hooks("settleWait"),
    settleTask: hooks("settleTask"),
    aftermaths: new Map(rules.flatMap((rule) => Object.entries(rule.aftermaths ?? {}))),
    timers: new Map(rules.flatMap((rule) => Object.entries(rule.timers ?? {}))),
  };
}
