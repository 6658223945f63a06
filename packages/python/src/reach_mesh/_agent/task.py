"""A handler's second argument. It lives on the handler's side, and posts to its attempt on the SDK's loop."""

import asyncio
import inspect
import math
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias, TypeVar, overload

from typing_extensions import Unpack

from reach_mesh._agent.attempt import Attempt
from reach_mesh._agent.event_buffer import EventKind
from reach_mesh._agent.host import Host
from reach_mesh._agent.schema import Schema, shape_of
from reach_mesh._caller.task_options import TaskOptions
from reach_mesh._connection.current_task import CurrentTask, running_task
from reach_mesh._context.entry import ContextEntry, HiddenEntry
from reach_mesh._durable.ask import ASK, Answer, Asking, AskOptions
from reach_mesh._durable.sleep import SLEEP, sleep_call
from reach_mesh._durable.step_scope import actor_for
from reach_mesh._durable.steps import Step, Steps, read_result, result_name, write_result
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import MAX_ERROR_BYTES, MAX_SAFE_INTEGER, RouterLimits
from reach_mesh._protocol.names import cut_text
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._runtime.loop import post
from reach_mesh._values import options as rules
from reach_mesh._values.json import JsonText, write_json
from reach_mesh._values.time import Duration, seconds_of
from reach_mesh._values.trace_context import TraceContext, to_trace_context
from reach_mesh._values.usage import Usage
from reach_mesh._wire.agent_pb2 import Result

if TYPE_CHECKING:
    from reach_mesh._caller.handle import AsyncTaskHandle, TaskHandle
    from reach_mesh._mesh import AsyncMesh, Mesh

T = TypeVar("T")
_Json: TypeAlias = "str | float | bytes | Sequence[_Json] | Mapping[str, _Json] | None"
Plain = TypeVar("Plain", bound=_Json)
"""What JSON gives back as it was."""

TaskContext = ContextEntry | HiddenEntry | None

_EVENT_COST = 200
_MAX_UNSEEN_COST = 64 * 1024
"""Of a handler's events that the SDK's loop may not have come to, each counting its length and `_EVENT_COST`."""


class Surroundings(Protocol):
    """All that a handler reaches through its `task`: a mesh, or the stand-ins of a test."""

    @property
    def host(self) -> Host: ...

    @property
    def limits(self) -> RouterLimits: ...

    @property
    def steps(self) -> Steps: ...

    @property
    def mesh(self) -> "Mesh":
        """Children, sleeps and questions are all its `call` and `submit`, made with `running_task` set."""

    @property
    def async_mesh(self) -> "AsyncMesh": ...


_tokens = rules.integer(0, MAX_SAFE_INTEGER)
_USAGE_RULES: rules.Rules = {
    "input_tokens": _tokens,
    "output_tokens": _tokens,
    "cost": rules.rule("a number that is 0 or more", lambda value: rules.is_number(value) and 0 <= value < math.inf),
}
_timeout = rules.duration()


class _TaskBase:
    """What is the same for both kinds of handler. None of it waits for the mesh, and any thread may use it."""

    __slots__ = ("_attempt", "_context", "_surroundings", "_unseen_cost")

    def __init__(self, attempt: Attempt, surroundings: Surroundings, context: TaskContext) -> None:
        self._attempt = attempt
        self._surroundings = surroundings
        self._context = context
        self._unseen_cost = 0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} of {self.capability!r}, attempt {self.attempt}>"

    @property
    def id(self) -> str:
        return self._attempt.task_id

    @property
    def capability(self) -> str:
        return self._attempt.assignment.capability

    @property
    def attempt(self) -> int:
        """From 1. It counts every run, parked ones too."""
        return self._attempt.assignment.attempt

    @property
    def request_id(self) -> str:
        """The same through every retry and replay: give it to an outside system that can drop a repeated request."""
        return self._attempt.request_id

    @property
    def trace_id(self) -> str:
        return self._attempt.assignment.trace_id

    @property
    def trace_context(self) -> TraceContext | None:
        """The span to nest under, as W3C's headers. With OpenTelemetry installed it is current already."""
        return to_trace_context(self._attempt.assignment.trace_context)

    @property
    def caller(self) -> str:
        """The caller's identity; for a child, its parent's agent."""
        return self._attempt.assignment.caller

    @property
    def labels(self) -> Mapping[str, str]:
        return dict(self._attempt.assignment.labels)

    @property
    def session(self) -> str | None:
        """The conversation that its caller named. Children do not inherit it."""
        return self._attempt.assignment.session or None

    @property
    def ordering_key(self) -> str | None:
        return self._attempt.assignment.ordering_key or None

    @property
    def sequence(self) -> int | None:
        """With an `ordering_key`: the same in every attempt, and greater than that of every earlier task on the key."""
        return self._attempt.assignment.sequence if self.ordering_key else None

    @property
    def project(self) -> str | None:
        """The project of the entries that its handler writes, and of its children."""
        return self._attempt.assignment.project or None

    @property
    def context(self) -> TaskContext:
        """The entry that the task carries; only its place, if it is hidden from this agent."""
        return self._context

    @property
    def canceled(self) -> bool:
        """Whether this attempt's result is no longer wanted."""
        return self._attempt.abort_reason is not None

    @property
    def cancel_reason(self) -> ReachError | None:
        """A cancel, a timeout, a lost lease, a decline, the end of a drain, or parking, whose `code` is "PARKED"."""
        return self._attempt.abort_reason

    def raise_if_canceled(self) -> None:
        if reason := self._attempt.abort_reason:
            raise reason

    def on_cancel(self, callback: Callable[[ReachError], object]) -> None:
        """Calls it on another thread if the attempt is canceled, or has been, so that it can close a socket or kill
        a process that the handler is waiting for."""
        rules.callback("the argument of task.on_cancel", callback)
        post(partial(self._when_aborted, partial(self._surroundings.host.tell, callback)))

    def progress(self, data: object) -> None:
        """Tells watchers how far the work is, and restarts the idle timeout."""
        self._send("progress", data)

    def emit(self, delta: object) -> None:
        """Sends watchers a piece of the output, and restarts the idle timeout."""
        self._send("delta", delta)

    def usage(
        self, *, input_tokens: int | None = None, output_tokens: int | None = None, cost: float | None = None
    ) -> None:
        """Adds to what this attempt has used. Budgets, and shared limits on tokens and cost, are charged with it."""
        used = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost": cost}
        rules.check_options("task.usage", used, _USAGE_RULES)
        post(partial(self._attempt.add_usage, Usage(input_tokens or 0, output_tokens or 0, cost or 0.0)))

    def decline(self, reason: str = "no reason was given") -> NoReturn:
        """Sends the task to another instance, spending no attempt. It raises, so that the handler goes no further."""
        rules.text("the reason of task.decline", reason)
        reason = cut_text(reason, MAX_ERROR_BYTES)
        declined = ReachError("REJECTED", f"the handler declined task {self.id}: {reason}")
        post(partial(self._attempt.abort, declined, Result(declined=reason)))
        raise declined

    def _send(self, kind: EventKind, data: object) -> None:
        if self._attempt.over:
            return
        # The router has no way to refuse one event, so all its checks are made here.
        json = write_json(f"the {kind}", data, self._surroundings.limits.max_inline_payload_bytes, "INVALID_ARGUMENT")
        post(partial(self._attempt.add_event, kind, json))
        self._unseen_cost += _EVENT_COST + len(json)
        if self._unseen_cost > _MAX_UNSEEN_COST:
            # Handlers that only emit would outrun that loop, and bury its heartbeats. This waits for no router.
            self._unseen_cost = 0
            run_blocking(lambda: asyncio.sleep(0))

    def _when_aborted(self, reaction: Callable[[ReachError], None]) -> None:
        if reason := self._attempt.abort_reason:
            reaction(reason)
        else:
            self._attempt.on_abort(reaction)

    def _begin_step(self, key: str, work: object) -> Step:
        step = Step(self._surroundings.steps, actor_for(self._attempt), key, post)
        if inspect.iscoroutine(work):
            work.close()
            raise rules.mistyped("the work of task.step", work, "a function, which a replay can skip (add `lambda:`)")
        rules.callback("the work of task.step", work)
        return step

    def _recalling(self, key: str) -> Callable[[], Awaitable[JsonText | None]]:
        return partial(self._surroundings.steps.recall, actor_for(self._attempt), key)


@contextmanager
def _acting_as(actor: CurrentTask) -> Iterator[None]:
    token = running_task.set(actor)
    try:
        yield
    finally:
        running_task.reset(token)


def _written(key: str, result: object, schema: Schema) -> JsonText:
    if schema is not None:
        result = shape_of(f"the schema of {result_name(key)}", schema).write(result, "result", "INVALID_ARGUMENT")
    return write_result(key, result)


def _read(key: str, result: JsonText, schema: Schema) -> Any:
    if schema is None:
        return read_result(key, result)
    return shape_of(f"the schema of {result_name(key)}", schema).read(result, "result", "INVALID_ARGUMENT")


class Task(_TaskBase):
    """What a plain handler is given. Once it is canceled, whatever waits here raises its `cancel_reason`."""

    __module__ = "reach_mesh"
    __slots__ = ("_cancellation",)

    @property
    def mesh(self) -> "Mesh":
        """The agent's connection. On the handler's thread, as any other of its namespace, it acts as this task."""
        return self._surroundings.mesh

    def wait_canceled(self, timeout: Duration | None = None) -> bool:
        """Blocks until the attempt is canceled, and says whether it is: `time.sleep` for a handler that can stop."""
        if timeout is not None:
            _timeout("the timeout of task.wait_canceled", timeout)
        event: threading.Event | None = getattr(self, "_cancellation", None)
        if event is None:
            made = event = self._cancellation = threading.Event()
            post(partial(self._when_aborted, lambda _: made.set()))
        return self.canceled or event.wait(None if timeout is None else min(seconds_of(timeout), threading.TIMEOUT_MAX))

    def call(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Any:
        """Calls a child. Meanwhile this task is suspended, and its slot is free."""
        with _acting_as(actor_for(self._attempt)):
            return self.mesh.call(capability, input, **options)

    def submit(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> "TaskHandle":
        """Submits a child, which is canceled if it is unfinished when this task ends."""
        with _acting_as(actor_for(self._attempt)):
            return self.mesh.submit(capability, input, **options)

    @overload
    def step(self, key: str, work: Callable[[], object], *, schema: type[T]) -> T: ...
    @overload
    def step(self, key: str, work: Callable[[], Plain]) -> Plain: ...
    @overload
    def step(self, key: str, work: Callable[[], object], *, schema: Schema = None) -> Any: ...
    def step(self, key: str, work: Callable[[], object], *, schema: Schema = None) -> Any:
        """Runs `work` and records its result, so that a handler which runs again gets that and does not repeat it.

        The result is as JSON gives it back, or of the type `schema`. If `work` raises, nothing is recorded.
        """
        with self._begin_step(key, work) as step:
            result = run_blocking(step.open)
            if result is None:
                with _acting_as(step.scope):
                    written = _written(key, work(), schema)
                result = run_blocking(lambda: step.record(written))
        return _read(key, result, schema)

    def recall(self, key: str, default: object = None, *, schema: Schema = None) -> Any:
        """The result of the step with this key, or `default` if none has been recorded."""
        result = run_blocking(self._recalling(key))
        return default if result is None else _read(key, result, schema)

    def sleep(self, duration: Duration, *, key: str | None = None) -> None:
        """Waits with its slot free, for weeks if need be. A handler that runs again waits only for what is left."""
        input, options = sleep_call(duration, key)
        self.call(SLEEP, input, **options)

    @overload
    def ask(self, question: str, *, schema: type[T], **options: Unpack[AskOptions]) -> Answer[T]: ...
    @overload
    def ask(self, question: str, *, schema: Schema = None, **options: Unpack[AskOptions]) -> Answer[Any]: ...
    def ask(self, question: str, *, schema: Schema = None, **options: Unpack[AskOptions]) -> Answer[Any]:
        """Asks a person, and waits as for a child. `schema`, a type or a JSON Schema, is what the answer must fit."""
        asking = Asking(question, schema, options)
        while (answer := asking.answer_in(self.call(ASK, asking.input, key=asking.key))) is None:
            pass
        return answer


class AsyncTask(_TaskBase):
    """What an async handler is given. Once it is canceled, the handler and whatever waits here are cancelled too."""

    __module__ = "reach_mesh"
    __slots__ = ()

    @property
    def mesh(self) -> "AsyncMesh":
        """The agent's connection. Within the handler, as any other of its namespace, it acts as this task."""
        return self._surroundings.async_mesh

    async def call(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> Any:
        """Calls a child. While it is awaited, this task is suspended and its slot is free."""
        with _acting_as(actor_for(self._attempt)):
            return await self._unless_canceled(self.mesh.call(capability, input, **options))

    async def submit(self, capability: str, input: object = None, **options: Unpack[TaskOptions]) -> "AsyncTaskHandle":
        """Submits a child, which is canceled if it is unfinished when this task ends."""
        with _acting_as(actor_for(self._attempt)):
            return await self._unless_canceled(self.mesh.submit(capability, input, **options))

    @overload
    async def step(self, key: str, work: Callable[[], object], *, schema: type[T]) -> T: ...
    @overload
    async def step(self, key: str, work: Callable[[], Awaitable[Plain]]) -> Plain: ...
    @overload
    async def step(self, key: str, work: Callable[[], Plain]) -> Plain: ...
    @overload
    async def step(self, key: str, work: Callable[[], object], *, schema: Schema = None) -> Any: ...
    async def step(self, key: str, work: Callable[[], object], *, schema: Schema = None) -> Any:
        """Runs `work` and records its result, so that a handler which runs again gets that and does not repeat it.

        The result is as JSON gives it back, or of the type `schema`. If `work` raises, nothing is recorded.
        """
        with self._begin_step(key, work) as step:
            result = await self._unless_canceled(run_async(step.open))
            if result is None:
                with _acting_as(step.scope):
                    returned = work()
                    written = _written(key, await returned if inspect.isawaitable(returned) else returned, schema)
                result = await self._unless_canceled(run_async(lambda: step.record(written)))
        return _read(key, result, schema)

    async def recall(self, key: str, default: object = None, *, schema: Schema = None) -> Any:
        """The result of the step with this key, or `default` if none has been recorded."""
        result = await self._unless_canceled(run_async(self._recalling(key)))
        return default if result is None else _read(key, result, schema)

    async def sleep(self, duration: Duration, *, key: str | None = None) -> None:
        """Waits with its slot free, for weeks if need be. A handler that runs again waits only for what is left."""
        input, options = sleep_call(duration, key)
        await self.call(SLEEP, input, **options)

    @overload
    async def ask(self, question: str, *, schema: type[T], **options: Unpack[AskOptions]) -> Answer[T]: ...
    @overload
    async def ask(self, question: str, *, schema: Schema = None, **options: Unpack[AskOptions]) -> Answer[Any]: ...
    async def ask(self, question: str, *, schema: Schema = None, **options: Unpack[AskOptions]) -> Answer[Any]:
        """Asks a person, and waits as for a child. `schema`, a type or a JSON Schema, is what the answer must fit."""
        asking = Asking(question, schema, options)
        while (answer := asking.answer_in(await self.call(ASK, asking.input, key=asking.key))) is None:
            pass
        return answer

    async def _unless_canceled(self, wait: Awaitable[T]) -> T:
        """A branch that nothing awaits yet would otherwise end in an error that asyncio logs as never retrieved."""
        try:
            return await wait
        except ReachError:
            if reason := self._attempt.abort_reason:
                raise asyncio.CancelledError(reason.message) from reason
            raise
