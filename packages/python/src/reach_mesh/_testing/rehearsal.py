import asyncio
import threading
import uuid
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Any, NoReturn

from reach_mesh._agent.failure import result_of_raised
from reach_mesh._agent.host import Host
from reach_mesh._agent.run import Routine
from reach_mesh._agent.slots import Slots
from reach_mesh._connection.current_span import current_span
from reach_mesh._durable.ask import ASK
from reach_mesh._durable.sleep import SLEEP
from reach_mesh._payloads.receive import INPUT, show_payload
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._protocol.names import new_id, quote
from reach_mesh._runtime.jobs import Home
from reach_mesh._runtime.loop import post, spawn
from reach_mesh._testing.answers import Answers
from reach_mesh._testing.clock import Clock
from reach_mesh._testing.heritage import Heritage
from reach_mesh._testing.local_children import LocalChildren, NewChild
from reach_mesh._testing.local_run import Failed, LocalAttempt, Report, RunSetting
from reach_mesh._testing.local_task import Work
from reach_mesh._testing.options import EventType, HandlerEvent, RunHandlerOptions
from reach_mesh._testing.rehearsed import rehearsed
from reach_mesh._values.json import JsonText
from reach_mesh._wire.agent_pb2 import Assignment

_NAME = "run_handler"
_MAX_HOPS = 8
"""A router's default."""
_CANCEL_POLL = 0.005


class Rehearsal:
    """One handler under test, and the stand-ins that take the mesh's place around it.

    It is made on the test's thread, which `home` leads back to, and runs on the SDK's loop.
    """

    def __init__(self, handler: Any, options: RunHandlerOptions, host: Host, home: Home) -> None:
        self.fault: BaseException | None = None
        """One of the test's own. It ends the whole run, so that no `except` of the handler's can hide it."""
        self._options = options
        self._host = host
        self._home = home
        self._routine = rehearsed(_NAME, handler).routine
        calls = (options.get("calls") or {}).items()
        self._stand_ins = {name: rehearsed(name, _as_definition(given)) for name, given in calls}
        self._clock = Clock(host)
        self._answers = Answers(options.get("answers") or [], self._clock)
        self._span = current_span()
        self._trace_id = uuid.uuid4().hex
        self._running: asyncio.Task[JsonText | Failed] | None = None

    async def run(self, input: JsonText) -> JsonText | Failed:
        cancel = self._options.get("cancel")
        if cancel and cancel.is_set():
            return Failed(_canceled(), True)
        running = self._running = spawn(self._attempts(input))
        watching = spawn(self._watch(cancel)) if cancel else None
        try:
            return await running
        except asyncio.CancelledError:
            if self.fault is None:
                raise
            return Failed(self.fault, True)
        finally:
            if watching:
                watching.cancel()

    async def _attempts(self, input: JsonText) -> JsonText | Failed:
        options, id = self._options, new_id()
        heritage = Heritage(options.get("context")).for_task(id, options)
        root = NewChild(id, _NAME, input, options, self._span)
        setting = self._setting(root, self._routine, heritage, Slots(), self._report)
        setting.assignment.caller = options.get("caller") or setting.assignment.caller
        setting.assignment.ordering_key = options.get("ordering_key") or ""
        setting.assignment.sequence = options.get("sequence") or 1
        try:
            for number in range(1, (options.get("max_attempts") or 1) + 1):
                ending = await LocalAttempt(setting, number, self._report).run()
                if not _calls_for_retry(ending):
                    break
            if isinstance(ending, Failed) or not options.get("replay"):
                return ending
            setting.children.refuse_new = lambda what: self._fail(_not_repeatable(what))
            again = await LocalAttempt(setting, number + 1).run()
            return again if isinstance(again, Failed) else ending
        finally:
            setting.children.parent_ended()

    def _setting(
        self, task: NewChild, routine: Routine, heritage: Heritage, slots: Slots, report: Report
    ) -> RunSetting:
        assignment = Assignment(
            task_id=task.id,
            capability=task.capability,
            trace_id=self._trace_id,
            caller="tester",
            labels=heritage.labels,
            project=heritage.project,
            session=task.options.get("session") or "",
            trace_context=task.span,
        )
        children = LocalChildren(heritage.admit, partial(self._work_of, heritage, report))
        allowed = [self._stand_ins[name].info for name in sorted(self._stand_ins) if heritage.allows(name)]
        return RunSetting(
            assignment, routine, task.input, heritage.context, children, self._host, slots, allowed, self._stop
        )

    def _work_of(self, above: Heritage, report: Report, child: NewChild) -> Work:
        input = show_payload(INPUT, child.input)
        if child.capability == SLEEP:
            report("sleep", {"duration": timedelta(milliseconds=input["ms"])})
            return partial(self._sleep, input["ms"])
        if child.capability == ASK:
            timeout = timedelta(milliseconds=input["timeoutMs"]) if "timeoutMs" in input else None
            report("ask", {"question": input["question"], "approvers": input.get("approvers", []), "timeout": timeout})
            try:
                return self._answers.answer(input, child.options.get("key"))
            except ReachError as error:
                self._fail(error)
        report("call", {"capability": child.capability, "input": input, "options": dict(child.options)})
        if child.capability not in self._stand_ins:
            known = ", ".join(map(quote, self._stand_ins)) or "none"
            message = (
                f'run_handler has no stand-in for {quote(child.capability)}; add one to "calls", which has {known}'
            )
            self._fail(ReachError("UNKNOWN_CAPABILITY", message))
        return partial(self._run_stand_in, child, above.for_task(child.id, child.options))

    async def _sleep(self, ms: float) -> JsonText:
        await self._clock.wait(ms)
        return JsonText("null")

    async def _run_stand_in(self, child: NewChild, heritage: Heritage) -> JsonText:
        if heritage.hops > _MAX_HOPS:
            message = f"the call of {quote(child.capability)} would make a chain of over {_MAX_HOPS} hops"
            raise ReachError("HOP_LIMIT", message)
        routine = self._stand_ins[child.capability].routine
        setting = self._setting(child, routine, heritage, self._clock.stand_ins, lambda *_: None)
        self._clock.stand_in_started()
        try:
            ending = await LocalAttempt(setting, 1).run()
        finally:
            setting.children.parent_ended()
        if isinstance(ending, JsonText):
            return ending
        if ending.judged:
            raise ending.error
        result = result_of_raised(ending.error)
        if result.HasField("deferred"):
            raise ReachError("HANDLER_FAILED", result.deferred.message, retryable=True)
        raise from_failure(result.error)

    def _report(self, type: EventType, data: object) -> None:
        on_event = self._options.get("on_event")

        def tell() -> None:
            try:
                if on_event and self.fault is None:
                    on_event(HandlerEvent(type, data))
            except BaseException as error:
                self.fault = error
                post(partial(self._stop, error))

        self._home(tell)

    async def _watch(self, cancel: threading.Event) -> None:
        # A threading.Event tells no loop.
        while not cancel.is_set():
            await asyncio.sleep(_CANCEL_POLL)
        self._stop(_canceled())

    def _stop(self, error: BaseException) -> None:
        if self._running and self._running.cancel(str(error)) and self.fault is None:
            self.fault = error

    def _fail(self, error: ReachError) -> NoReturn:
        self._stop(error)
        raise error


def _as_definition(given: Any) -> Any:
    """No JSON value holds a function, so an output is never taken for a definition."""
    runs = callable(given.get("handler") if isinstance(given, Mapping) else given)
    return given if runs else lambda: given


def _calls_for_retry(ending: JsonText | Failed) -> bool:
    if isinstance(ending, JsonText) or ending.judged:
        return False
    result = result_of_raised(ending.error)
    return result.HasField("deferred") or result.error.retryable


def _canceled() -> ReachError:
    return ReachError("CANCELED", "the test canceled the task")


def _not_repeatable(what: str) -> ReachError:
    advice = "make whatever varies, such as a time, a random number or a model's words, inside a step"
    return ReachError("IDEMPOTENCY_CONFLICT", f"when it ran again, the handler {what}, which is new; {advice}")
