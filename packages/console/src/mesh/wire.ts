// The SDK's values as the gateway writes them.
import type * as sdk from "@agent-reach/sdk";

export interface Failure {
  reason: string;
  message: string;
  taskId?: string;
  code?: string;
  details?: unknown;
  cause?: Failure;
}

type Wire<Value> = Value extends Date
  ? string
  : Value extends sdk.ReachError
    ? Failure
    : Value extends string | number | boolean
      ? Value
      : unknown extends Value
        ? unknown
        : { [Key in keyof Value]: Wire<Value[Key]> };

export type Alert = Wire<sdk.Alert>;
export type AuditLine = Wire<sdk.AuditLine>;
export type BoardChange = Wire<sdk.BoardChange>;
export type ConfigDocument = sdk.ConfigDocument;
export type ConfigVersion = Wire<sdk.ConfigVersion>;
export type DeadLetter = Wire<sdk.DeadLetter>;
export type DeadLetterPage = Wire<sdk.DeadLetterPage>;
export type Entry = Wire<sdk.ContextEntry | sdk.HiddenEntry>;
export type Explanation = Wire<sdk.Explanation>;
export type Identity = sdk.Identity;
export type Instance = Wire<sdk.InstanceInfo>;
export type Offering = Wire<sdk.CapabilityOffering>;
export type Pause = Wire<sdk.Pause>;
export type Profile = Wire<sdk.Profile>;
export type Project = Wire<sdk.Project>;
export type Question = Wire<sdk.Question>;
export type QuestionPage = Wire<sdk.QuestionPage>;
export type Queue = Wire<sdk.QueueStatus>;
export type SearchPage = Wire<sdk.SearchPage>;
export type Task = Wire<sdk.TaskInfo>;
export type TaskEvent = Wire<sdk.TaskEvent>;
export type TaskPage = Wire<sdk.TaskPage>;
export type Totals = Wire<sdk.Totals>;
export type TotalsRow = Wire<sdk.TotalsRow>;
export type Trace = Wire<Omit<sdk.Trace, "tasks">> & { taskCount: number };
export type TraceNode = Wire<sdk.TraceNode>;
