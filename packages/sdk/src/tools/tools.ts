import type { TaskOptions } from "../caller/task-options.ts";
import type { CapabilityInfo } from "../registry/capabilities.ts";

/** Those that could not be the same for every call, or that would pick another version than the one described. */
export const perCallOptions = ["key", "idempotencyKey", "agent", "instance", "agentTags", "version"] as const;

/** Which capabilities to offer. The other options are the defaults of each call. */
export interface ToolsOptions extends Omit<TaskOptions, (typeof perCallOptions)[number]> {
  /** Patterns such as `order.*`, of which a capability must match one. */
  only?: string | readonly string[] | undefined;
  /** Patterns of which it must match none. */
  except?: string | readonly string[] | undefined;
  /** Also those that no instance has offered for a lease (15 s). */
  offline?: boolean | undefined;
}

/** A JSON Schema of an object. */
export interface ObjectSchema {
  type: "object";
  [keyword: string]: unknown;
}

/** A capability as a function for a model. As JSON, or when spread, it is `{ name, description, parameters }` alone. */
export interface Tool {
  /** It follows from the capability's name alone, and fits every model API: `text.clean` gives `text__clean`. */
  readonly name: string;
  readonly description: string;
  /** The input's schema. An input that is not an object is the one parameter `input`. */
  readonly parameters: ObjectSchema;
  readonly capability: CapabilityInfo;
  /** Calls the capability with a model's arguments, as an object or as JSON text, and gives the output. */
  readonly call: (args?: unknown, options?: TaskOptions) => Promise<unknown>;
}

export interface Tools extends Array<Tool> {
  /** Runs the call that a model asks for. A name that is not in this list is `UNKNOWN_CAPABILITY`. */
  readonly call: (name: string, args?: unknown, options?: TaskOptions) => Promise<unknown>;
}
