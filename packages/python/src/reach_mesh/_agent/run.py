"""One run of a handler, from its input's text to its output's, on the handler's own thread or loop."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from reach_mesh._agent.attempt import Attempt
from reach_mesh._agent.host import Host
from reach_mesh._agent.schema import Shape
from reach_mesh._agent.task import AsyncTask, Surroundings, Task, TaskContext
from reach_mesh._agent.unopened_check import UnopenedCheck
from reach_mesh._connection.current_span import enter_span
from reach_mesh._connection.current_task import running_task
from reach_mesh._payloads.cargo import Cargo, write_payload
from reach_mesh._payloads.receive import INPUT, show_payload
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.loop import later, post, spawn
from reach_mesh._values.json import JsonText

_CATCH_UP = 0.02
"""Long enough for a branch that was given a result to make its next call."""


class Contract(NamedTuple):
    """What the agent itself checks of an input or an output."""

    shape: Shape | None
    unopened: UnopenedCheck | None


@dataclass(frozen=True, slots=True)
class Routine:
    """A capability as the agent runs it."""

    handler: Callable[..., Any]
    arity: int
    is_async: bool
    takes_async_task: bool
    input: Contract
    output: Contract


class RunListener(Protocol):
    """Is told once, on the handler's thread, how a run has ended."""

    def returned(self, attempt: Attempt, output: str | Cargo) -> None: ...

    def raised(self, attempt: Attempt, error: BaseException) -> None: ...

    def misfit(self, attempt: Attempt, error: ReachError) -> None:
        """The input or the output was refused, as it would be again."""

    def skipped(self, attempt: Attempt) -> None:
        """The attempt was over before its handler could start."""


class Run:
    """It needs no mesh: `Surroundings` and the attempt's owner can be a test's."""

    __slots__ = ("_attempt", "_context", "_input", "_listener", "_on_loop", "_routine", "_running", "_surroundings")

    def __init__(
        self,
        attempt: Attempt,
        routine: Routine,
        input: JsonText | str,
        context: TaskContext,
        surroundings: Surroundings,
        listener: RunListener,
    ) -> None:
        """An input that is a `str` is JSON that a router has checked."""
        self._attempt = attempt
        self._routine = routine
        self._input = input
        self._context = context
        self._surroundings = surroundings
        self._listener = listener
        self._on_loop = routine.is_async
        self._running: asyncio.Task[Any] | None = None

    def start(self) -> None:
        """On the SDK's loop, as `stop` and `once_caught_up` are."""
        self._attempt.handler = self
        if self._on_loop:
            self._host.on_loop(lambda: spawn(self._run_async(None)))
        else:
            self._host.on_thread(self._run_blocking)

    def stop(self) -> None:
        if self._on_loop:
            self._host.on_loop(lambda: self._running and self._running.cancel())

    def once_caught_up(self, then: Callable[[], None]) -> None:
        if self._on_loop:
            self._host.on_loop(lambda: later(_CATCH_UP, lambda: post(then)))
        else:
            later(_CATCH_UP, then)

    @property
    def _host(self) -> Host:
        return self._surroundings.host

    def _enter(self) -> None:
        """Each run starts in an empty context, so nothing is left of the last one on this thread."""
        running_task.set(self._attempt)
        enter_span(self._attempt.assignment.trace_context)

    def _run_blocking(self) -> None:
        self._enter()
        try:
            if (arguments := self._arguments()) is None:
                return
            output = self._routine.handler(*arguments)
            if type(output) is not dict and inspect.isawaitable(output):
                self._on_loop = True
                self._host.on_loop(lambda: spawn(self._run_async(output)))
            else:
                self._deliver(output)
        except BaseException as error:
            self._listener.raised(self._attempt, error)

    async def _run_async(self, pending: Awaitable[object] | None) -> None:
        """`pending` is what a plain function, such as a lambda around an async one, has returned."""
        self._enter()
        running = self._running = asyncio.current_task()
        try:
            if pending is None:
                if (arguments := self._arguments()) is None:
                    return
                pending = self._routine.handler(*arguments)
            elif running and self._attempt.abort_reason:
                running.cancel()
            self._deliver(await pending)
        except BaseException as error:
            self._listener.raised(self._attempt, error)
            if isinstance(error, KeyboardInterrupt | GeneratorExit):
                raise
        finally:
            self._running = None

    def _arguments(self) -> tuple[object, ...] | None:
        """`None` if the run has ended here."""
        attempt, routine, given = self._attempt, self._routine, self._input
        self._input = ""
        shape, unopened = routine.input
        try:
            if isinstance(given, str):
                given = JsonText(given)
            elif unopened:
                unopened(given)
            input = shape.read(given) if shape else show_payload(INPUT, given)
        except ReachError as error:
            self._listener.misfit(attempt, error)
            return None
        attempt.started = True
        if attempt.abort_reason:
            self._listener.skipped(attempt)
            return None
        if routine.arity < 2:
            return (input,)[: routine.arity]
        return input, (AsyncTask if routine.takes_async_task else Task)(attempt, self._surroundings, self._context)

    def _deliver(self, output: object) -> None:
        shape, unopened = self._routine.output
        try:
            plain = shape.write(output) if shape else output
            written = write_payload("the output", plain, self._surroundings.limits, "INVALID_OUTPUT")
            if unopened and not isinstance(written, str):
                unopened(written.value)
        except ReachError as error:
            self._listener.misfit(self._attempt, error)
        else:
            self._listener.returned(self._attempt, written)
