from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict

from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import MAX_ALLOW_PATTERNS, MAX_ATTEMPTS, MAX_DEPENDENCIES
from reach_mesh._protocol.names import check_pattern
from reach_mesh._values import options as rules
from reach_mesh._values.budget import Budget, budget_rule
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import Duration
from reach_mesh._values.trace_context import trace_context_rule
from reach_mesh._wire import task_pb2 as wire

Priority = Literal["high", "normal", "low"]
Delivery = Literal["at_most_once", "at_least_once", "exactly_once"]

priorities: "EnumNames[Priority, wire.Priority.ValueType]" = EnumNames(wire.Priority)
deliveries: "EnumNames[Delivery, wire.DeliveryMode.ValueType]" = EnumNames(wire.DeliveryMode)


class HasId(Protocol):
    @property
    def id(self) -> str: ...


class UnroutedOptions(TypedDict, total=False):
    """The options that tasks of different capabilities can have in common: none limits who may take a task."""

    session: str | None
    """Names a conversation, whose tasks go to one instance while that lives. It implies no order."""
    priority: Priority | None
    """Higher ones start first. "normal" unless a policy says otherwise."""
    delay: Duration | None
    """How long it waits before it is queued."""
    depends_on: Sequence[str | HasId] | None
    """Up to 1,000 tasks, as ids or handles, that must succeed first. In `submit_many`, other items' keys too."""
    ordering_key: str | None
    """Tasks with the same key run one at a time, in the order in which this connection was asked for them."""
    delivery: Delivery | None
    """How often its handler may start. "at_least_once" unless a policy says otherwise."""
    on_duplicate: Callable[[str], object] | None
    """Is told the earlier task's id if this is a duplicate, on the thread or loop that made the call."""
    on_stored: Callable[[str], object] | None
    """Is told the task's id once it is stored, on the thread or loop that made the call."""
    max_attempts: int | None
    """Errors, timeouts and lost agents count. 4 unless the mesh is set otherwise."""
    backoff: Duration | None
    """The wait before the second attempt. It doubles for each later one."""
    timeout: Duration | None
    """Bounds an attempt's running time. Time spent waiting for children does not count."""
    idle_timeout: Duration | None
    """Bounds an attempt's running time with no progress or delta."""
    total_timeout: Duration | None
    """Bounds the whole task, from its submit."""
    context: str | None
    """The id of an entry, for `task.context`. Left out, a child has its parent's newest; `None` gives it none."""
    project: str | None
    """The project of the entries that its handler writes. By default its parent's, or else its entry's."""
    labels: Mapping[str, str] | None
    """To find it by, such as `{"order": "123"}`."""
    budget: Budget | None
    """For this task and all that it leads to. Once it is spent, no new task starts."""
    allow: Sequence[str] | None
    """What its handler, and all that that leads to, may call, such as `["search.*"]`. An empty list permits no call."""
    webhook: str | None
    """A URL to which the outcome is posted, signed, once the task has ended. The operator must allow its host."""
    on_complete: str | None
    """A capability that is called once, when this task has ended, with its outcome."""
    detached: bool | None
    """Inside a handler, makes a task of its own and not a child. It stays within any `allow`."""
    trace_context: Mapping[str, Any] | None
    """The span that it is sent from, as W3C's headers, in place of OpenTelemetry's current one; `{}` for none."""


class SharedOptions(UnroutedOptions, total=False):
    """The options of a task that many tasks can have in common. `None` is the same as none, except for `context`."""

    agent: str | None
    """Only this agent may take it."""
    instance: str | None
    """Only the instance with this id may take it."""
    agent_tags: Sequence[str] | None
    """Only an agent with all of these tags may take it."""
    version: str | None
    """A semver range on the capability's version."""


class TaskOptions(SharedOptions, total=False):
    idempotency_key: str | None
    """The same key for the same capability gives the earlier task, until 24 h after that has ended."""
    key: str | None
    """Names a child within its parent, so that a retried parent rejoins it. By default it follows from the call."""


class _TaskInput(TaskOptions, total=False):
    input: Any


class TaskRequest(_TaskInput):
    """One task of `submit_many`. Its `key` names it for other items' `depends_on`, and within its batch or parent."""

    capability: str


class SubmitManyOptions(SharedOptions, total=False):
    """They are the defaults of each item, but `budget` is the batch's."""

    batch: str | None
    """Adds the items to the batch of this name, in which one whose `key` is already there is a duplicate."""


def id_of(task: Any) -> Any:
    return task if isinstance(task, str) else getattr(task, "id", None)


def dependency(what: str, value: object) -> None:
    if not isinstance(id_of(value), str):
        raise rules.mistyped(what, value, "a task's id or handle")
    rules.an_id(what, id_of(value))


def allow(what: str, value: Any) -> None:
    rules.list_of(rules.name)(what, value)
    if len(value) > MAX_ALLOW_PATTERNS:
        message = f"allow has {len(value)} patterns, and the limit is {MAX_ALLOW_PATTERNS}"
        raise ReachError("TOO_LARGE", f'{message}; use wildcards, as in "order.**"')
    for pattern in value:
        check_pattern("the allow pattern", pattern)


_wait = rules.duration()
_timeout = rules.duration(0.001)

SHARED_RULES: rules.Rules = {
    "agent": rules.name,
    "instance": rules.an_id,
    "agent_tags": rules.tags,
    "version": rules.name,
    "session": rules.name,
    "priority": rules.one_of(priorities.names),
    "delay": _wait,
    "depends_on": rules.list_of(dependency, MAX_DEPENDENCIES),
    "ordering_key": rules.name,
    "delivery": rules.one_of(deliveries.names),
    "on_duplicate": rules.callback,
    "on_stored": rules.callback,
    "max_attempts": rules.integer(1, MAX_ATTEMPTS),
    "backoff": _wait,
    "timeout": _timeout,
    "idle_timeout": _timeout,
    "total_timeout": _timeout,
    "context": rules.an_id,
    "project": rules.name,
    "labels": rules.labels,
    "budget": budget_rule,
    "allow": allow,
    "on_complete": rules.name,
    "webhook": rules.rule("a URL, as a string", lambda value: isinstance(value, str) and value != ""),
    "detached": rules.flag,
    "trace_context": trace_context_rule,
}
TASK_RULES: rules.Rules = {**SHARED_RULES, "idempotency_key": rules.name, "key": rules.name}
