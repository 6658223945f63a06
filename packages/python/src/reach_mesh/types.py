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
from reach_mesh._context.entry import ContextEntry, HiddenEntry, Retention
from reach_mesh._durable.ask import Answer, AskOptions
from reach_mesh._protocol.errors import Reason
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._values.budget import BudgetStatus
from reach_mesh._values.time import Duration
from reach_mesh._values.usage import Usage

__all__ = [
    "Agent",
    "AgentOptions",
    "Answer",
    "Approval",
    "AskOptions",
    "AsyncAgent",
    "AsyncStream",
    "AsyncTaskHandle",
    "AttemptInfo",
    "AttemptOutcome",
    "BudgetStatus",
    "CapabilityDefinition",
    "CapabilityOptions",
    "CardOptions",
    "CloseReason",
    "ConnectOptions",
    "ContextEntry",
    "Delivery",
    "Duration",
    "Fence",
    "FinalState",
    "Gap",
    "Handler",
    "HiddenEntry",
    "Priority",
    "Reason",
    "Retention",
    "Selector",
    "StateChange",
    "Stream",
    "SubmitManyOptions",
    "TaskEvent",
    "TaskHandle",
    "TaskInfo",
    "TaskOptions",
    "TaskPage",
    "TaskRequest",
    "TaskState",
    "Usage",
    "WaitingFor",
]
