// What the parts of the engine hand each other.
import type { Scope } from "@agent-reach/config/expressions";
import type { Call } from "@agent-reach/config/workflows";
import type { FailureData } from "@agent-reach/protocol";
import type { Task } from "@agent-reach/sdk";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Journal } from "./journal.ts";
import type { Region } from "./region.ts";
import type { Turns } from "./turns.ts";

export interface Run {
  task: Task;
  mesh: VerbatimMesh;
  journal: Journal;
  turns: Turns;
  /** The entry that its steps carry, unless they name another. */
  contextId: string | null;
}

/** Where one action runs: a step, an item of one, its fallback or its compensation. */
export interface Site {
  run: Run;
  region: Region;
  key: string;
  scope: Scope;
  /** The key of the child whose output it works on. Only routing heeds it. */
  upstream?: string | undefined;
}

/** A site with its place among the steps. */
export interface Block extends Site {
  /** The steps that it may read. */
  outer: EndedSteps;
  after: readonly Moment[];
}

/** What expressions see as `steps.ID`. */
export interface StepView {
  state: "succeeded" | "failed" | "skipped";
  output: unknown;
  error: Record<string, unknown> | null;
}

export interface EndedStep {
  view: StepView;
  moment: Moment;
  /** If it was a call, the key of the child that gave its output, or of each item's. */
  calls?: readonly (string | undefined)[] | undefined;
}

export type EndedSteps = ReadonlyMap<string, EndedStep>;

/** A point in a run, such as the end of a step, and those that it had to come after. */
export interface Moment {
  after: readonly Moment[];
  undo?: Undo | undefined;
}

export interface Undo {
  /** The key of the step or item. */
  key: string;
  /** The key of its step, which its other items share. */
  stepKey: string;
  /** The key of the child whose end was its own. */
  witness: string;
  call: Call;
  scope: Scope;
  concurrency: number;
}

export interface Succeeded {
  state: "succeeded";
  output: unknown;
  /** Absent if this run did nothing that it could undo. */
  witness?: string | undefined;
  /** The ends of the steps within it. */
  after?: readonly Moment[] | undefined;
}

export interface Failed {
  state: "failed";
  error: FailureData;
  /** True if a child with its key shows the failure. */
  shown?: boolean | undefined;
}

/** It did not start, or its outcome no longer matters, since its region is halted. */
export const stopped = { state: "stopped" } as const;

/** Only the end of the attempt is thrown, so parking, a drain or an outage can never pass for a failed step. */
export type Outcome = Succeeded | Failed | typeof stopped;
