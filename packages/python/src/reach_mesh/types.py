"""What the SDK gives, and the shapes of what it takes, for annotations."""

from reach_mesh._agent.agent import Agent, AsyncAgent
from reach_mesh._agent.definition import AgentOptions, CapabilityDefinition, CapabilityOptions, CardOptions, Handler
from reach_mesh._agent.served import CloseReason
from reach_mesh._audit.lines import AuditKind, AuditLine, AuditOutcome
from reach_mesh._audit.surges import Surge
from reach_mesh._batches.methods import AsyncBatch, Batch
from reach_mesh._batches.reports import BatchPage, BatchResult, BatchRetryOutcome, BatchStatus
from reach_mesh._caller.events import Gap, StateChange, TaskEvent
from reach_mesh._caller.feedback import FeedbackReceipt
from reach_mesh._caller.handle import AsyncTaskHandle, TaskHandle
from reach_mesh._caller.task_info import (
    Approval,
    AttemptInfo,
    AttemptOutcome,
    Fence,
    FinalState,
    Selector,
    TaskInfo,
    TaskState,
    WaitingFor,
)
from reach_mesh._caller.task_list import TaskPage
from reach_mesh._caller.task_options import Delivery, Priority, SubmitManyOptions, TaskOptions, TaskRequest
from reach_mesh._config.calls import ConfigFile
from reach_mesh._config.methods import AsyncConfig, Config
from reach_mesh._config.reports import (
    ConfigChange,
    ConfigDocument,
    ConfigOutcome,
    ConfigProblem,
    ConfigSnapshot,
    ConfigVersion,
)
from reach_mesh._connection.settings import ConnectOptions
from reach_mesh._context.assembly import Assembly
from reach_mesh._context.board import AsyncBoard, Board
from reach_mesh._context.board_calls import AbsentBoardValue, BoardChange
from reach_mesh._context.entry import ContextEntry, HiddenEntry, Retention
from reach_mesh._context.entry_draft import EntryOptions
from reach_mesh._context.methods import AsyncContext, Context
from reach_mesh._context.projects import Project
from reach_mesh._context.search import SearchPage
from reach_mesh._context.transfer.summaries import ExportSummary, ImportSummary
from reach_mesh._context.walk import AsyncUnreadContent, UnreadContent, UnreadFile
from reach_mesh._diagnosis.choice import Candidate, RoutingChoice
from reach_mesh._diagnosis.doctor import DoctorFinding
from reach_mesh._diagnosis.explanation import CurrentAttempt, Explanation, ExplanationStep
from reach_mesh._durable.ask import Answer, AskOptions
from reach_mesh._frameworks.definition import FrameworkOptions
from reach_mesh._monitoring.alerts import Alert
from reach_mesh._monitoring.queues import BreakerStatus, OldestTask, QueueStatus
from reach_mesh._monitoring.totals import Percentiles, Totals, TotalsDimension, TotalsRow
from reach_mesh._notices.methods import AsyncSubscription, PublishOptions, SubscribeOptions, Subscription
from reach_mesh._notices.notice import Notice
from reach_mesh._notices.outbox import PublishOutcome
from reach_mesh._operations.drain import DrainOutcome
from reach_mesh._operations.find_letters import DeadLetter, DeadLetterFilter, DeadLetterPage, DeadLetterSelection
from reach_mesh._operations.methods import AsyncDeadLetters, DeadLetters
from reach_mesh._operations.pauses import Pause, PauseOutcome, PauseTarget, ResumeOutcome
from reach_mesh._operations.replays import ReplayOutcome
from reach_mesh._operations.schedules import ScheduledRun, ScheduleInfo
from reach_mesh._planning.methods import Plan
from reach_mesh._protocol.errors import Reason
from reach_mesh._questions.questions import AnswerReceipt, Question, QuestionKind, QuestionPage
from reach_mesh._registry.capabilities import CapabilityInfo, CapabilityOffering, JsonSchema
from reach_mesh._registry.instances import AgentFilter, InstanceInfo, InstanceStatus, Vitals
from reach_mesh._registry.profiles import ProbeResult, Profile, ProfileFigures, ProfilePairing
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._together.options import Arbiter, DecideOptions, DecisionRule, GatherOptions
from reach_mesh._together.results import Ballot, Decision, Gathered, MissingReply, Reply, VerdictCount
from reach_mesh._tokens.calls import CreateTokenOptions, Identity, IssuedToken, Rights, TokenInfo
from reach_mesh._tokens.methods import AsyncTokens, Tokens
from reach_mesh._tools.find import FindOptions, FoundCapability
from reach_mesh._tools.methods import ToolsOptions
from reach_mesh._tools.tool import AsyncTool, AsyncTools, Tool, Tools
from reach_mesh._tracing.trace import Trace, TraceError, TraceKind, TraceNode, TraceState
from reach_mesh._values.budget import BudgetStatus
from reach_mesh._values.time import Duration
from reach_mesh._values.trace_context import TraceContext
from reach_mesh._values.usage import Usage

__all__ = [
    "AbsentBoardValue",
    "Agent",
    "AgentFilter",
    "AgentOptions",
    "Alert",
    "Answer",
    "AnswerReceipt",
    "Approval",
    "Arbiter",
    "AskOptions",
    "Assembly",
    "AsyncAgent",
    "AsyncBatch",
    "AsyncBoard",
    "AsyncConfig",
    "AsyncContext",
    "AsyncDeadLetters",
    "AsyncStream",
    "AsyncSubscription",
    "AsyncTaskHandle",
    "AsyncTokens",
    "AsyncTool",
    "AsyncTools",
    "AsyncUnreadContent",
    "AttemptInfo",
    "AttemptOutcome",
    "AuditKind",
    "AuditLine",
    "AuditOutcome",
    "Ballot",
    "Batch",
    "BatchPage",
    "BatchResult",
    "BatchRetryOutcome",
    "BatchStatus",
    "Board",
    "BoardChange",
    "BreakerStatus",
    "BudgetStatus",
    "Candidate",
    "CapabilityDefinition",
    "CapabilityInfo",
    "CapabilityOffering",
    "CapabilityOptions",
    "CardOptions",
    "CloseReason",
    "Config",
    "ConfigChange",
    "ConfigDocument",
    "ConfigFile",
    "ConfigOutcome",
    "ConfigProblem",
    "ConfigSnapshot",
    "ConfigVersion",
    "ConnectOptions",
    "Context",
    "ContextEntry",
    "CreateTokenOptions",
    "CurrentAttempt",
    "DeadLetter",
    "DeadLetterFilter",
    "DeadLetterPage",
    "DeadLetterSelection",
    "DeadLetters",
    "DecideOptions",
    "Decision",
    "DecisionRule",
    "Delivery",
    "DoctorFinding",
    "DrainOutcome",
    "Duration",
    "EntryOptions",
    "Explanation",
    "ExplanationStep",
    "ExportSummary",
    "FeedbackReceipt",
    "Fence",
    "FinalState",
    "FindOptions",
    "FoundCapability",
    "FrameworkOptions",
    "Gap",
    "GatherOptions",
    "Gathered",
    "Handler",
    "HiddenEntry",
    "Identity",
    "ImportSummary",
    "InstanceInfo",
    "InstanceStatus",
    "IssuedToken",
    "JsonSchema",
    "MissingReply",
    "Notice",
    "OldestTask",
    "Pause",
    "PauseOutcome",
    "PauseTarget",
    "Percentiles",
    "Plan",
    "Priority",
    "ProbeResult",
    "Profile",
    "ProfileFigures",
    "ProfilePairing",
    "Project",
    "PublishOptions",
    "PublishOutcome",
    "Question",
    "QuestionKind",
    "QuestionPage",
    "QueueStatus",
    "Reason",
    "ReplayOutcome",
    "Reply",
    "ResumeOutcome",
    "Retention",
    "Rights",
    "RoutingChoice",
    "ScheduleInfo",
    "ScheduledRun",
    "SearchPage",
    "Selector",
    "StateChange",
    "Stream",
    "SubmitManyOptions",
    "SubscribeOptions",
    "Subscription",
    "Surge",
    "TaskEvent",
    "TaskHandle",
    "TaskInfo",
    "TaskOptions",
    "TaskPage",
    "TaskRequest",
    "TaskState",
    "TokenInfo",
    "Tokens",
    "Tool",
    "Tools",
    "ToolsOptions",
    "Totals",
    "TotalsDimension",
    "TotalsRow",
    "Trace",
    "TraceContext",
    "TraceError",
    "TraceKind",
    "TraceNode",
    "TraceState",
    "UnreadContent",
    "UnreadFile",
    "Usage",
    "VerdictCount",
    "Vitals",
    "WaitingFor",
]
