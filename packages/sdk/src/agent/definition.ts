import type { ReachError } from "@agent-reach/protocol";
import type { Notice } from "../notices/notices.ts";
import type { Schema, StandardSchema } from "./schema.ts";
import type { Task } from "./task.ts";

// biome-ignore lint/suspicious/noExplicitAny: with no schema to type it, an input must be usable without casts
type Untyped = any;

/** Does one task. What it returns is the output; what it throws is retried, unless it is a `PermanentError`. */
export type Handler<Input = Untyped, Output = unknown> = (input: Input, task: Task) => Output | Promise<Output>;

type HandlerInput<S> = S extends StandardSchema<unknown, infer Parsed> ? Parsed : Untyped;
type HandlerOutput<S> = (S extends StandardSchema<infer Unparsed, unknown> ? Unparsed : unknown) & AnyReturn;

/**
 * Every value fits these two. TypeScript reads a handler's body before it knows the output's schema, and without
 * this hint it would widen `{ mood: "good" }` to strings, which no enum accepts.
 */
type Literal =
  "" | 0 | boolean | null | undefined | [Literal] | Literal[] | { [key: string]: Literal } | NonNullable<unknown>;
// biome-ignore lint/suspicious/noConfusingVoidType: a handler may return nothing
type AnyReturn = Literal | void;

export interface CapabilityDefinition<InputSchema = Schema, OutputSchema = Schema> {
  description?: string | undefined;
  /** Requests in plain words, or sample inputs. */
  examples?: readonly unknown[] | undefined;
  /** Semver; by default the agent's. */
  version?: string | undefined;
  /** Says that running it twice does no more than running it once, so that `exactly_once` may retry a lost attempt. */
  idempotent?: boolean | undefined;
  /** From 0 to 1: how well the agent believes that it does this. By default the agent's. */
  confidence?: number | undefined;
  /** A Zod schema, which also types the handler, or a JSON Schema. */
  input?: InputSchema | undefined;
  output?: OutputSchema | undefined;
  handler: Handler<HandlerInput<InputSchema>, HandlerOutput<OutputSchema>>;
}

/** The schemas of each capability, by its name. They are inferred. */
export type Schemas = Record<string, unknown>;

/** TypeScript infers one type from each mapped type, so the inputs and the outputs take one each. */
export type CapabilityDefinitions<Inputs extends Schemas = Schemas, Outputs extends Schemas = Schemas> = {
  [Name in keyof Inputs]:
    | Handler
    | CapabilityDefinition<Inputs[Name], Name extends keyof Outputs ? Outputs[Name] : unknown>;
} & {
  [Name in keyof Outputs]: object & { output?: Outputs[Name] | undefined };
};

/** The parts of an agent's card that `update` can replace. */
export interface CardOptions<Inputs extends Schemas = Schemas, Outputs extends Schemas = Schemas> {
  /** Semver; "0.0.0" by default. */
  version?: string | undefined;
  description?: string | undefined;
  tags?: readonly string[] | undefined;
  /** How many tasks this instance runs at once; 10 by default. */
  concurrency?: number | undefined;
  /** From 0 to 1, for the capabilities that give none. The strategy `profile` weighs it, and takes 1 for none. */
  confidence?: number | undefined;
  /** Any JSON object. */
  metadata?: Readonly<Record<string, unknown>> | undefined;
  capabilities?: CapabilityDefinitions<Inputs, Outputs> | undefined;
}

export interface ServeOptions<Inputs extends Schemas = Schemas, Outputs extends Schemas = Schemas>
  extends CardOptions<Inputs, Outputs> {
  /** Instances with the same name are one agent. */
  name: string;
  capabilities: CapabilityDefinitions<Inputs, Outputs>;
  /** How long handlers get to finish on SIGTERM, on `reach drain`, and by default on `close`; 30 s by default. */
  drainTimeoutMs?: number | undefined;
  /**
   * By default SIGTERM drains it, and then ends the process unless the program listens for SIGTERM too.
   * `false` leaves the signal alone.
   */
  drainOnSigterm?: boolean | undefined;
  /** Gets each `mesh.broadcast`. */
  onBroadcast?: ((notice: Notice) => unknown) | undefined;
  /** Gets trouble that has no caller, such as losing the mesh. By default that is a process warning. */
  onError?: ((error: ReachError) => void) | undefined;
}
