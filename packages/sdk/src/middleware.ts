// biome-ignore lint/suspicious/noExplicitAny: JSON from an outside system must be usable without casts
type Untyped = any;

/** The attempt that a middleware module is asked about. */
export interface MiddlewareContext<Options = Untyped> {
  readonly action: string;
  readonly namespace: string;
  /** The `options` beside the `module` in the action's file. */
  readonly options: Options;
  readonly taskId: string;
  readonly requestId: string;
  readonly traceId: string;
  readonly attempt: number;
  readonly caller: string;
  readonly labels: Readonly<Record<string, string>>;
  /** Aborts when the result is no longer wanted. */
  readonly signal: AbortSignal;
}

/** A successful reply, with every secret taken out. */
export interface MiddlewareReply<Output = Untyped> {
  readonly status: number;
  /** By their names in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  /** The body, as the middleware before this one left it. */
  readonly output: Output;
  /** What the request was made from. */
  readonly input: Untyped;
}

/**
 * The default export of an action's `module`. A whole number past 2^53 is a `bigint`. A function that returns
 * `undefined` changes nothing, and one that throws fails the task with no retry, and with the error's `code`.
 */
export interface Middleware<Options = Untyped> {
  /** Gives the input that the request is made from. It runs for each attempt. */
  request?(input: Untyped, context: MiddlewareContext<Options>): unknown;
  /** Gives the output. */
  response?(reply: MiddlewareReply, context: MiddlewareContext<Options>): unknown;
}
