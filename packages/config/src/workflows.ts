// What a `kind: Workflow` document means. All of it is plain JSON, since a run records the definition that it began with.

/** CEL, without the `${{ }}` around it. */
export type Expression = string;
/** JSON text whose strings may hold `${{ }}`. A string that is one expression alone takes that value's type. */
export type Template = string;
/** A number, or a template that gives one. */
export type Amount = number | Template;

export interface Workflow {
  name: string;
  description?: string | undefined;
  /** Each is JSON text. */
  examples?: string[] | undefined;
  /** A JSON Schema, as text. */
  inputSchema?: string | undefined;
  schedule?: Schedule | undefined;
  notice?: NoticeTrigger | undefined;
  steps: readonly Step[];
  /** Each must hold before the output is given. */
  checks: readonly Check[];
  output?: Template | undefined;
}

export interface Schedule {
  cron: string;
  timeZone: string;
  /** Over `schedule.at`, the time that the run was due. */
  input?: Template | undefined;
}

/** Both expressions are over `notice`, whose `data` is the input unless that is given. */
export interface NoticeTrigger {
  topic: string;
  if?: Expression | undefined;
  input?: Template | undefined;
}

export interface Check {
  that: Expression;
  message?: Template | undefined;
}

export interface Step {
  id: string;
  /** The steps beside it that must end first: those that its file lists, and those that its expressions read. */
  needs: readonly string[];
  action: Action;
  if?: Expression | undefined;
  forEach?: Template | undefined;
  /** How many items of `forEach` may be unfinished at once. */
  concurrency?: number | undefined;
  fallback?: Call | Value | undefined;
  continueOnError?: boolean | undefined;
  /** Undoes the step if the run fails after it has succeeded. */
  compensate?: Call | undefined;
}

export type Action = Call | Value | Sleep | Ask | Gather | Decide | Repeat;

interface Request {
  capability: string;
  input?: Template | undefined;
  /** Gives an object of task options as the SDK names them, with durations in milliseconds. */
  options?: Template | undefined;
}

export interface Call extends Request {
  type: "call";
}

export interface Value {
  type: "value";
  value: Template;
}

export interface Sleep {
  type: "sleep";
  ms: Amount;
}

export interface Ask {
  type: "ask";
  question: Template;
  /** A JSON Schema, as text. */
  schema?: string | undefined;
  approvers?: Template | undefined;
  timeoutMs?: Amount | undefined;
  default?: Template | undefined;
}

/** Which agents are asked, and for how long. */
interface Poll extends Request {
  count?: Amount | undefined;
  quorum?: Amount | undefined;
  deadlineMs?: Amount | undefined;
}

export interface Gather extends Poll {
  type: "gather";
}

export interface Decide extends Poll {
  type: "decide";
  /** The first whose `if` holds decides, and nobody votes. */
  rules: readonly { if: Expression; verdict: Template; reason?: Template | undefined }[];
  /** The verdicts that a ballot may give, as a list. */
  choices?: Template | undefined;
  arbiter?: { capability: string } | { approvers?: Template | undefined; timeoutMs?: Amount | undefined } | undefined;
  /** For the arbiter alone. */
  notes?: Template | undefined;
}

/** Runs its steps again, each round seeing the one before as `previous`, until the expression holds. */
export interface Repeat {
  type: "repeat";
  steps: readonly Step[];
  until: Expression;
  max: number;
}
