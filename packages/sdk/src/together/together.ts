import type { CapabilityName, InputOf, OutputOf } from "../caller/capabilities.ts";
import type { TaskOptions } from "../caller/task-options.ts";

/** The task options that can hold for each of several agents' tasks alike. */
type SharedOptions = Omit<
  TaskOptions,
  | "agent"
  | "instance"
  | "session"
  | "idempotencyKey"
  | "onDuplicate"
  | "orderingKey"
  | "totalTimeoutMs"
  | "onComplete"
  | "webhook"
>;

export interface GatherOptions extends SharedOptions {
  /** How many distinct agents to ask, the least busy first. By default all that match. */
  count?: number | undefined;
  /** It returns once this many have replied, and cancels the rest. By default it waits for all. */
  quorum?: number | undefined;
  /** After this long it returns with the replies that it has. */
  deadlineMs?: number | undefined;
}

/** An agent that was asked, and whose reply does not count. */
export interface MissingReply {
  agent: string;
  /** As in a `ReachError`: `TIMED_OUT` at the deadline, and `CANCELED` if the quorum came first. */
  reason: string;
  message: string;
}

export interface Gathered<Output = unknown> {
  /** By agent name. */
  replies: { agent: string; output: Output }[];
  missing: MissingReply[];
  /** Whether the quorum was reached. */
  quorate: boolean;
}

/** What a rule, a voter or an arbiter gives: a verdict, alone or with its reason. */
export type Opinion = string | { verdict: string; reason?: string | undefined };

export interface DecideOptions<Input = unknown> extends SharedOptions {
  /** Asked in order, before any agent. The first that gives an opinion decides. */
  rules?: readonly ((input: Input) => Opinion | null | undefined | Promise<Opinion | null | undefined>)[] | undefined;
  /** The verdicts that may be given. By default any. */
  choices?: readonly string[] | undefined;
  /** How many distinct agents vote, the least busy first. By default all that match. */
  count?: number | undefined;
  /** The valid ballots without which the vote does not count. By default more than half of the voters. */
  quorum?: number | undefined;
  /** The vote closes after this long. It does not bind the arbiter. */
  deadlineMs?: number | undefined;
  /** Decides on a tie, or with no quorum: an agent if it has `capability`, and otherwise a person. */
  arbiter?:
    | { capability: string }
    | { approvers?: readonly string[] | undefined; timeoutMs?: number | undefined }
    | undefined;
  /** Any JSON value, for the arbiter alone. */
  notes?: unknown;
}

export interface Ballot {
  agent: string;
  verdict: string;
  reason?: string;
}

export interface Decision {
  verdict: string;
  by: "rule" | "vote" | "arbiter";
  /** The rule's or the arbiter's. */
  reason?: string;
  /** The arbiter's capability, or the person who answered. */
  arbiter?: string;
  /** The most votes first. */
  tally: { verdict: string; votes: number }[];
  ballots: Ballot[];
  missing: MissingReply[];
  /** The `decision` entry in the context hub that holds all this. */
  entryId: string;
}

/** In a handler both are durable: one that runs again rejoins the same agents, and comes to the same result. */
export interface Together {
  /** Gives one input to several distinct agents. An agent's failure is listed under `missing`, and is not thrown. */
  gather<Name extends CapabilityName>(
    capability: Name,
    input: InputOf<Name>,
    options?: GatherOptions,
  ): Promise<Gathered<OutputOf<Name>>>;

  /** Decides by rules, or else a vote among distinct agents, or else an arbiter. With no verdict it fails with `REJECTED`. */
  decide<Name extends CapabilityName>(
    capability: Name,
    input: InputOf<Name>,
    options?: DecideOptions<InputOf<Name>>,
  ): Promise<Decision>;
}
