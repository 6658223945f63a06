"""Runs each step of a task once, however often its handler runs."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

from reach_mesh._connection.current_span import span_alone
from reach_mesh._connection.current_task import CurrentTask, running_task
from reach_mesh._durable.step_scope import StepScope, attempt_of
from reach_mesh._payloads.receive import Role, show_payload
from reach_mesh._protocol.errors import invalid
from reach_mesh._protocol.names import quote
from reach_mesh._runtime.loop import spawn
from reach_mesh._values import options as rules
from reach_mesh._values.json import JsonText, serialize
from reach_mesh._wire.task_pb2 import StepEntries

STEP = "reach.step"

_Outcome = asyncio.Future[JsonText | BaseException]


class RecordedStep(NamedTuple):
    result: JsonText
    entries: StepEntries | None


class StepLog(Protocol):
    """Where the results of steps are kept."""

    async def recall(self, task: CurrentTask, key: str) -> RecordedStep | None: ...

    async def record(self, task: CurrentTask, key: str, step: RecordedStep) -> None: ...


def result_name(key: str) -> str:
    return f"the result of the step {quote(key)}"


def write_result(key: str, result: object) -> JsonText:
    """A result that cannot travel is the handler's own mistake, which a retry would pay to make again."""
    return serialize(result_name(key), result, "INVALID_ARGUMENT")


def read_result(key: str, result: JsonText) -> Any:
    return show_payload(Role(result_name(key), "INVALID_ARGUMENT"), result)


class Steps:
    """It is for the SDK's loop."""

    def __init__(self, log: StepLog) -> None:
        self.log = log
        self._begun: WeakKeyDictionary[CurrentTask, dict[str, _Outcome]] = WeakKeyDictionary()

    def begun_by(self, task: CurrentTask) -> dict[str, _Outcome]:
        """The steps of its attempt that are under way or have succeeded."""
        return self._begun.setdefault(attempt_of(task), {})

    async def step(self, task: CurrentTask, key: str, work: Callable[[], Awaitable[object]]) -> Any:
        """For the SDK's own steps. It gives the result as JSON gives it back."""
        with Step(self, task, key, lambda close: close()) as step:
            result = await step.open()
            if result is None:
                token = running_task.set(step.scope)
                try:
                    written = write_result(key, await work())
                finally:
                    running_task.reset(token)
                result = await step.record(written)
        return read_result(key, result)

    async def recall(self, task: CurrentTask, key: str) -> JsonText | None:
        _check_key("task.recall", key, task)
        if earlier := self.begun_by(task).get(key):
            outcome = await _join(task, earlier)
            return outcome if isinstance(outcome, JsonText) else None
        recorded = await self.log.recall(task, key) if task.may_have_run else None
        return recorded.result if recorded else None


class Step:
    """One use of a key, in parts, so that the function between `open` and `record` can run on its handler's thread.

    It is entered and left on that thread. `on_sdk_loop` gets its closing to the loop where its coroutines run.
    """

    def __init__(
        self, steps: Steps, task: CurrentTask, key: str, on_sdk_loop: Callable[[Callable[[], None]], None]
    ) -> None:
        _check_key("task.step", key, task)
        self._steps = steps
        self._task = task
        self._key = key
        self._on_sdk_loop = on_sdk_loop
        self._recording = False
        self._outcome: _Outcome | None = None
        self.scope: StepScope

    def __enter__(self) -> "Step":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None:
            self._on_sdk_loop(lambda: None if self._recording else self._close(error))

    async def open(self) -> JsonText | None:
        """Gives the recorded result, or else `None`: the function must then run, as `scope`."""
        task = self._task
        begun = self._steps.begun_by(task)
        while earlier := begun.get(self._key):
            outcome = await _join(task, earlier)
            if isinstance(outcome, JsonText):
                return outcome
            # A branch that was merely cancelled leaves the step to this one.
            if isinstance(outcome, Exception):
                raise outcome
        self.scope = StepScope(task, self._key)
        self._outcome = begun[self._key] = asyncio.get_running_loop().create_future()
        if task.may_have_run and (recorded := await self._steps.log.recall(task, self._key)):
            self._succeed(recorded)
            return recorded.result
        if task.ending:
            raise task.ending
        return None

    async def record(self, result: JsonText) -> JsonText:
        """It goes on if its wait is cancelled, since the work is done, and might be stored already."""
        self._recording = True
        step = RecordedStep(result, self.scope.lineage.change())
        error = await asyncio.shield(spawn(self._record(step), span_alone()))
        if error:
            raise error
        return result

    async def _record(self, step: RecordedStep) -> Exception | None:
        try:
            await self._steps.log.record(self._task, self._key, step)
        except Exception as error:
            self._close(error)
            return error
        self._succeed(step)
        return None

    def _succeed(self, step: RecordedStep) -> None:
        if step.entries is not None:
            self._task.lineage.merge(step.entries)
        self._task.finished_step()
        self._close(step.result)

    def _close(self, outcome: JsonText | BaseException) -> None:
        if self._outcome is None or self._outcome.done():
            return
        if isinstance(outcome, BaseException):
            del self._steps.begun_by(self._task)[self._key]
        self._outcome.set_result(outcome)
        self.scope.close()


def _check_key(owner: str, key: str, task: CurrentTask) -> None:
    rules.name(f"the key of {owner}", key)
    while isinstance(task, StepScope):
        if task.key == key:
            raise invalid(f"the step {quote(key)} asks for its own result; give the step inside it another key")
        task = task.outer


async def _join(task: CurrentTask, step: _Outcome) -> JsonText | BaseException:
    """A step that waits for another must not keep the slot which that one's children need."""
    resume = task.suspend(lambda _: None, None) if isinstance(task, StepScope) and not step.done() else None
    try:
        return await asyncio.shield(step)
    finally:
        if resume:
            resume()
