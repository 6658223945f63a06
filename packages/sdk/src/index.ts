export type { Rights, TlsOptions, TraceContext } from "@agent-reach/protocol";
export {
  type Budget,
  type Delivery,
  type DoctorFinding,
  type Priority,
  ReachError,
  type ReachErrorOptions,
  type Reason,
} from "@agent-reach/protocol";
export type { Agent, CloseOptions, CloseReason } from "./agent/agent.ts";
export type { CapabilityDefinition, CardOptions, Handler, ServeOptions } from "./agent/definition.ts";
export {
  PermanentError,
  type PermanentErrorOptions,
  RetryAfterError,
  type RetryAfterErrorOptions,
} from "./agent/failure.ts";
export type { Schema } from "./agent/schema.ts";
export type { Task } from "./agent/task.ts";
export type { AuditFilter, AuditLine, Surge } from "./audit/audit.ts";
export type {
  Batch,
  BatchPage,
  BatchResult,
  BatchResultsOptions,
  BatchRetryOptions,
  BatchRetryOutcome,
  BatchStatus,
} from "./batches/batch.ts";
export type { Capabilities } from "./caller/capabilities.ts";
export type { StateChange, TaskEvent } from "./caller/events.ts";
export type { FeedbackReceipt, GetOptions, TaskHandle, WaitOptions, WatchOptions } from "./caller/handle.ts";
export type { AttemptInfo, FinalState, TaskInfo, TaskState, WaitingFor } from "./caller/task-info.ts";
export type { TaskFilter, TaskPage } from "./caller/task-list.ts";
export type { SubmitManyOptions, TaskOptions, TaskRequest } from "./caller/task-options.ts";
export type {
  Config,
  ConfigChange,
  ConfigDocument,
  ConfigFile,
  ConfigOutcome,
  ConfigProblem,
  ConfigVersion,
} from "./config/config.ts";
export { connect } from "./connect.ts";
export type { ConnectOptions } from "./connection/settings.ts";
export type { AssembleOptions, Assembly, TokenEncoding } from "./context/assembly.ts";
export type {
  AbsentBoardValue,
  Board,
  BoardChange,
  BoardHistoryOptions,
  BoardWatchOptions,
  BoardWriteOptions,
} from "./context/board.ts";
export type { Context } from "./context/context.ts";
export type { ContextEntry, EntryType, HiddenEntry, Retention } from "./context/entry.ts";
export type { Project } from "./context/projects.ts";
export type { ReadOptions } from "./context/reader.ts";
export type { SearchFilter, SearchPage } from "./context/search.ts";
export type { ExportOptions, ExportSummary, ImportOptions, ImportSummary } from "./context/transfer.ts";
export type { UnreadContent, WalkedEntry, WalkOptions } from "./context/walk.ts";
export type { NewEntry, WriteOptions } from "./context/writer.ts";
export type { Candidate, RoutingChoice } from "./diagnosis/choice.ts";
export type { Explanation, ExplanationStep } from "./diagnosis/explanation.ts";
export type { SleepOptions } from "./durable/sleep.ts";
export type { Mesh } from "./mesh.ts";
export type { Middleware, MiddlewareContext, MiddlewareReply } from "./middleware.ts";
export type {
  Alert,
  BreakerStatus,
  Percentiles,
  QueueStatus,
  Totals,
  TotalsDimension,
  TotalsOptions,
  TotalsRow,
} from "./monitoring/monitoring.ts";
export type { Notice, PublishOptions, PublishOutcome, SubscribeOptions, Subscription } from "./notices/notices.ts";
export type {
  DeadLetter,
  DeadLetterFilter,
  DeadLetterPage,
  DeadLetterSelection,
  DeadLetters,
  DryRunOptions,
  ListDeadLettersOptions,
  ReplayOutcome,
  RetryOptions,
} from "./operations/dead-letters.ts";
export type { DrainOptions, DrainOutcome } from "./operations/drain.ts";
export type { Pause, PauseOutcome, PauseTarget, ResumeOutcome } from "./operations/pauses.ts";
export type { Plan } from "./planning/planning.ts";
export type { Answer, AskOptions } from "./questions/ask.ts";
export type { AnswerOptions, AnswerReceipt, Question, QuestionFilter, QuestionPage } from "./questions/questions.ts";
export type { CapabilityInfo, CapabilityOffering, JsonSchema } from "./registry/capabilities.ts";
export type { AgentFilter, InstanceInfo, InstanceStatus, WatchAgentsOptions } from "./registry/instances.ts";
export type { ProbeResult, Profile, ProfileFigures, ProfileFilter, ProfilePairing } from "./registry/profiles.ts";
export type { ScheduleInfo } from "./schedules/schedules.ts";
export type {
  Ballot,
  DecideOptions,
  Decision,
  Gathered,
  GatherOptions,
  MissingReply,
  Opinion,
} from "./together/together.ts";
export type { CreateTokenOptions, Identity, IssuedToken, TokenInfo, Tokens } from "./tokens/tokens.ts";
export type { FindOptions, FoundCapability } from "./tools/find.ts";
export type { Tool, Tools, ToolsOptions } from "./tools/tools.ts";
export type { Trace, TraceKind, TraceNode, TraceOptions, TraceState } from "./tracing/trace.ts";
export type { BudgetStatus } from "./values/budget.ts";
export type { Usage } from "./values/usage.ts";
