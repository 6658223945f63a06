import { maxAttemptsLimit } from "@agent-reach/protocol";
import type { CapabilityDefinition, Handler } from "../agent/definition.ts";
import { allow, type TaskOptions } from "../caller/task-options.ts";
import type { ContextEntry } from "../context/entry.ts";
import {
  abortSignal,
  callback,
  flag,
  integer,
  isRecord,
  labels,
  name,
  type Rules,
  record,
  rule,
} from "../values/options.ts";
import type { Usage } from "../values/usage.ts";

/** What takes a capability's place: a handler, a definition as `serve` takes it, or else the output itself. */
export type StandIn = Handler | CapabilityDefinition | NonNullable<unknown> | null;

/** In place of an answer: nobody gives one, so the question runs into its timeout. */
export const noAnswer: unique symbol = Symbol("noAnswer");

/** What the handler under test did. A call, a sleep or a question that it rejoins is not reported again. */
export type HandlerEvent =
  | { type: "progress" | "delta"; data: unknown }
  | { type: "usage"; data: Usage }
  | { type: "call"; data: { capability: string; input: unknown; options: TaskOptions } }
  | { type: "sleep"; data: { ms: number } }
  | { type: "ask"; data: { question: string; approvers: string[] | undefined; timeoutMs: number | undefined } };

export interface RunHandlerOptions {
  /** By capability. A stand-in's own calls and questions are served from these same options. */
  calls?: Readonly<Record<string, StandIn>> | undefined;
  /** The answers' values: in the order in which they are asked for, or by each question's `key` or text. */
  answers?: readonly unknown[] | Readonly<Record<string, unknown>> | undefined;
  /** A `usage` event has the attempt's total so far. */
  onEvent?: ((event: HandlerEvent) => void) | undefined;
  /** With more than the default of 1, a handler that throws is retried at once, and rejoins its steps and children. */
  maxAttempts?: number | undefined;
  /** Runs a handler that has succeeded once more, as after parking, and fails if that starts any step or child. */
  replay?: boolean | undefined;
  /** Aborting it aborts `task.signal`, and fails the run with `CANCELED`. */
  signal?: AbortSignal | undefined;
  /** As the task option: any other call, also a stand-in's, fails with `PERMISSION_DENIED`. */
  allow?: readonly string[] | undefined;
  /** These are what the handler finds on its `task`. */
  caller?: string | undefined;
  session?: string | undefined;
  orderingKey?: string | undefined;
  /** With an `orderingKey`. By default 1. */
  sequence?: number | undefined;
  labels?: Readonly<Record<string, string>> | undefined;
  project?: string | undefined;
  context?: Partial<ContextEntry> | undefined;
}

export const runHandlerRules: Rules<RunHandlerOptions> = {
  calls: record,
  answers: rule("an array or an object", (value) => Array.isArray(value) || isRecord(value)),
  onEvent: callback,
  maxAttempts: integer(1, maxAttemptsLimit),
  replay: flag,
  signal: abortSignal,
  allow,
  caller: name,
  session: name,
  orderingKey: name,
  sequence: integer(1, Number.MAX_SAFE_INTEGER),
  labels,
  project: name,
  context: record,
};
