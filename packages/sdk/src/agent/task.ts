import { type TraceContext, traceContextOf } from "@agent-reach/protocol";
import type { Caller } from "../caller/caller.ts";
import type { CapabilityName, OutputOf } from "../caller/capabilities.ts";
import type { TaskHandle } from "../caller/handle.ts";
import type { TaskArguments, TaskOptions } from "../caller/task-options.ts";
import type { ContextEntry, HiddenEntry } from "../context/entry.ts";
import { type SleepOptions, sleep } from "../durable/sleep.ts";
import { actorFor } from "../durable/step-scope.ts";
import type { Steps } from "../durable/steps.ts";
import { type AnswerTo, type AskOptions, ask } from "../questions/ask.ts";
import type { UsageReport } from "../values/usage.ts";
import type { Attempt } from "./attempt.ts";
import type { Schema } from "./schema.ts";

/** A handler's second argument. Its functions work detached from it, as in `(input, { emit }) => ...`. */
export interface Task {
  readonly id: string;
  /** From 1. */
  readonly attempt: number;
  /** The same through every retry and replay: give it to an outside system that can drop a repeated request. */
  readonly requestId: string;
  readonly traceId: string;
  /** The span to nest under, as W3C's headers. With an OpenTelemetry tracer it is active already. */
  readonly traceContext: TraceContext | undefined;
  /** The caller's `identity`; for a child, its parent's agent. */
  readonly caller: string;
  readonly labels: Readonly<Record<string, string>>;
  /** The conversation that its caller named. Two callers may use the same name. */
  readonly session: string | undefined;
  readonly orderingKey: string | undefined;
  /** With an `orderingKey`: the same in every attempt, and greater than that of every task that ran on the key before. */
  readonly sequence: number | undefined;
  /** Aborts, with a `ReachError`, when this attempt's result is no longer wanted. */
  readonly signal: AbortSignal;
  /** The project of the entries that its handler writes, and of its children. */
  readonly project: string | undefined;
  /** The entry that the task carries; only its place, if it is hidden from this agent. */
  readonly context: ContextEntry | HiddenEntry | undefined;
  /** Tells watchers how far the work is, and restarts the idle timeout. */
  progress(data: unknown): void;
  /** Sends watchers a piece of the output, and restarts the idle timeout. */
  emit(delta: unknown): void;
  /** Adds to what this attempt has used. Shared limits on tokens and cost are charged with it. */
  usage(used: UsageReport): void;
  /** Sends the task to another instance, spending no attempt. It throws, so that the handler goes no further. */
  decline(reason?: string): never;
  /**
   * Runs `work` and records its result, so that a handler which runs again gets that and does not repeat the work.
   * The result is given as JSON gives it back. If `work` throws, nothing is recorded.
   */
  step<Result>(key: string, work: () => Result | PromiseLike<Result>): Promise<Result>;
  /** The result of the step with this key, or `undefined` if none has been recorded. */
  recall(key: string): Promise<unknown>;
  /** Waits with its slot free, for weeks if need be. A handler that runs again waits only for what is left. */
  sleep(ms: number, options?: SleepOptions): Promise<void>;
  /** Asks a person, and gives the answer. It is awaited as a child is, for weeks if need be. */
  ask<Given extends Schema | undefined = undefined>(
    question: string,
    options?: AskOptions<Given>,
  ): Promise<AnswerTo<Given>>;
  /** Calls a child. While it is awaited, this task is suspended and its slot is free. */
  call<Name extends CapabilityName>(capability: Name, ...rest: TaskArguments<Name>): Promise<OutputOf<Name>>;
  /** Submits a child, which is canceled if it is unfinished when this task ends. */
  submit<Name extends CapabilityName>(
    capability: Name,
    ...rest: TaskArguments<Name>
  ): Promise<TaskHandle<OutputOf<Name>>>;
}

/** What starts a handler's children: a mesh, or the stand-ins of a test. */
export interface Children extends Pick<Caller, "call"> {
  submit(...args: Parameters<Caller["submit"]>): Promise<TaskHandle>;
}

/** Getters make the signal and the functions, so that a handler pays only for those that it uses. */
export class RunningTask implements Task {
  readonly id: string;
  readonly attempt: number;
  readonly requestId: string;
  readonly traceId: string;
  readonly caller: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly session: string | undefined;
  readonly orderingKey: string | undefined;
  readonly sequence: number | undefined;
  readonly context: ContextEntry | HiddenEntry | undefined;
  readonly project: string | undefined;
  readonly #attempt: Attempt;
  readonly #children: Children;
  readonly #steps: Steps;

  constructor(attempt: Attempt, children: Children, steps: Steps, context: ContextEntry | HiddenEntry | undefined) {
    const { assignment } = attempt;
    this.id = assignment.taskId;
    this.attempt = assignment.attempt;
    this.requestId = attempt.requestId;
    this.traceId = assignment.traceId;
    this.caller = assignment.caller;
    this.labels = assignment.labels;
    this.session = assignment.session || undefined;
    this.orderingKey = assignment.orderingKey || undefined;
    this.sequence = assignment.orderingKey ? Number(assignment.sequence) : undefined;
    this.project = assignment.project || undefined;
    this.context = context;
    this.#attempt = attempt;
    this.#children = children;
    this.#steps = steps;
  }

  get traceContext(): TraceContext | undefined {
    return traceContextOf(this.#attempt.assignment.traceContext);
  }

  get signal(): AbortSignal {
    return this.#attempt.signal;
  }

  get progress(): Task["progress"] {
    return (data) => this.#attempt.addEvent("progressJson", data);
  }

  get emit(): Task["emit"] {
    return (delta) => this.#attempt.addEvent("deltaJson", delta);
  }

  get usage(): Task["usage"] {
    return (used) => this.#attempt.addUsage(used);
  }

  get decline(): Task["decline"] {
    return (reason = "no reason was given") => this.#attempt.decline(reason);
  }

  get step(): Task["step"] {
    return ((key: string, work: () => unknown) => this.#steps.step(actorFor(this.#attempt), key, work)) as Task["step"];
  }

  get recall(): Task["recall"] {
    return (key) => this.#steps.recall(actorFor(this.#attempt), key);
  }

  get sleep(): Task["sleep"] {
    return (ms, options) => sleep(this.#children, actorFor(this.#attempt), ms, options);
  }

  get ask(): Task["ask"] {
    return ((question: string, options?: AskOptions) =>
      ask(this.#children, actorFor(this.#attempt), question, options)) as Task["ask"];
  }

  get call(): Task["call"] {
    return ((capability: string, input: unknown, options?: TaskOptions) =>
      this.#children.call(capability, input, options, actorFor(this.#attempt))) as Task["call"];
  }

  get submit(): Task["submit"] {
    return ((capability: string, input: unknown, options?: TaskOptions) =>
      this.#children.submit(capability, input, options, actorFor(this.#attempt))) as Task["submit"];
  }
}
