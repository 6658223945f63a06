import { AsyncLocalStorage } from "node:async_hooks";
import type { ReachError } from "@agent-reach/protocol";
import type { Outcome } from "@agent-reach/protocol/task";
import type { Children } from "../agent/task.ts";
import type { CapabilityInfo } from "../registry/capabilities.ts";
import type { Usage } from "../values/usage.ts";
import type { Lineage } from "./lineage.ts";

/** Under `runHandler` they take the place of every mesh that the handler uses, so that a test has no effects. */
export interface StandIns {
  readonly children: Children;
  /** Those that the task may call. */
  readonly allowed: readonly CapabilityInfo[];
  /** Ends the run, since only a mesh can serve this method. */
  refuse(method: string): never;
}

/** The attempt whose handler is running, as the calls that it makes need it. */
export interface CurrentTask {
  readonly namespace: string;
  /** Set if the handler is under `runHandler`. */
  readonly standIns?: StandIns | undefined;
  readonly taskId: string;
  /** Its `taskId`, unless the task runs another again. */
  readonly requestId: string;
  readonly fence: string;
  /** Whether an earlier attempt, or an earlier run, may have recorded steps. */
  readonly mayHaveRun: boolean;
  /** What a child carries: the newest entry that this run wrote, or else the task's. Empty if there is neither. */
  readonly contextId: string;
  readonly lineage: Lineage;
  /** All that this attempt has reported. */
  readonly usage: Usage | undefined;
  /** Set once the attempt is over, however it ended. */
  readonly ending: ReachError | undefined;
  /** Aborts if the attempt is stopped before its handler ends. */
  readonly signal: AbortSignal;
  /** Marks an error as a child's, so that the task is not retried if its handler lets it through. */
  blameChild(error: ReachError): void;
  /** Takes note of a task that it waited for. If that is its child, its next entry builds on what that wrote last. */
  heardOf(outcome: Outcome): void;
  /** How often this run has asked for `fingerprint`, counting this time. Each step counts apart, and marks its count. */
  occurrence(fingerprint: string): number | string;
  /**
   * Reports the handler as suspended until the function that this gives is called, which must be done once.
   * `interrupt` is called if the attempt is aborted before that; if it already is, this throws the reason.
   * `taskId` is the task that it waits for, if that is known to be stored.
   */
  suspend(interrupt: (reason: ReachError) => void, taskId: string | undefined): () => void;
  /** Notes a submit, which the handler would repeat if it were parked. Waits and steps count themselves. */
  countCall(): void;
  /**
   * Keeps the handler from being parked until the function that this gives is called, which must be done once. One of
   * its branches awaits the mesh's answer, and would stall until a task that another branch waits for had ended.
   */
  beginErrand(): () => void;
  /** Keeps the handler from counting as suspended, and so from being parked, until the function that this gives is called. */
  beginStep(): () => void;
  /** Restarts the idle timeout. */
  finishedStep(): void;
}

/** In place of a task's id for `suspend`: a step's function is waiting, and parking would lose its work so far. */
export const insideStep = "";
/** The `code` of the `ending` of an attempt that was parked. */
export const parkedCode = "PARKED";

export interface ActOptions {
  /** Inside a handler, acts as the program and not as the current task, or on the current notice. */
  detached?: boolean | undefined;
}

const storage = new AsyncLocalStorage<CurrentTask>();

/** The task whose handler led here, unless it belongs to another namespace. One under test belongs to all. */
export function currentTask(namespace: string): CurrentTask | undefined {
  const task = storage.getStore();
  return task?.namespace === namespace || task?.standIns ? task : undefined;
}

export function refuseUnderTest(method: string): void {
  storage.getStore()?.standIns?.refuse(method);
}

export function runAsTask<T>(task: CurrentTask, work: () => T): T {
  return storage.run(task, work);
}

/**
 * Runs `work` in no handler's async context. Whatever outlives a call, such as a stream or a timer, must start here,
 * or else it would keep that task in memory and lend its identity to all that it later runs.
 */
export const outsideTask: <T>(work: () => T) => T = AsyncLocalStorage.snapshot();
