"""What the SDK gives, and the shapes of what it takes, for annotations."""

from reach_mesh._agent.agent import Agent, AsyncAgent
from reach_mesh._agent.definition import AgentOptions, CapabilityDefinition, CapabilityOptions, CardOptions, Handler
from reach_mesh._agent.served import CloseReason
from reach_mesh._caller.events import Gap, StateChange, TaskEvent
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
from reach_mesh._durable.ask import Answer, AskOptions
from reach_mesh._notices.methods import AsyncSubscription, PublishOptions, SubscribeOptions, Subscription
from reach_mesh._notices.notice import Notice
from reach_mesh._notices.outbox import Published
from reach_mesh._protocol.errors import Reason
from reach_mesh._registry.capabilities import CapabilityInfo, CapabilityOffering, JsonSchema
from reach_mesh._registry.instances import AgentFilter, InstanceInfo, InstanceStatus
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._values.budget import BudgetStatus
from reach_mesh._values.time import Duration
from reach_mesh._values.usage import Usage

__all__ = [
    "AbsentBoardValue",
    "Agent",
    "AgentFilter",
    "AgentOptions",
    "Answer",
    "Approval",
    "AskOptions",
    "Assembly",
    "AsyncAgent",
    "AsyncBoard",
    "AsyncContext",
    "AsyncStream",
    "AsyncSubscription",
    "AsyncTaskHandle",
    "AsyncUnreadContent",
    "AttemptInfo",
    "AttemptOutcome",
    "Board",
    "BoardChange",
    "BudgetStatus",
    "CapabilityDefinition",
    "CapabilityInfo",
    "CapabilityOffering",
    "CapabilityOptions",
    "CardOptions",
    "CloseReason",
    "ConnectOptions",
    "Context",
    "ContextEntry",
    "Delivery",
    "Duration",
    "EntryOptions",
    "ExportSummary",
    "Fence",
    "FinalState",
    "Gap",
    "Handler",
    "HiddenEntry",
    "ImportSummary",
    "InstanceInfo",
    "InstanceStatus",
    "JsonSchema",
    "Notice",
    "Priority",
    "Project",
    "PublishOptions",
    "Published",
    "Reason",
    "Retention",
    "SearchPage",
    "Selector",
    "StateChange",
    "Stream",
    "SubmitManyOptions",
    "SubscribeOptions",
    "Subscription",
    "TaskEvent",
    "TaskHandle",
    "TaskInfo",
    "TaskOptions",
    "TaskPage",
    "TaskRequest",
    "TaskState",
    "UnreadContent",
    "UnreadFile",
    "Usage",
    "WaitingFor",
]
