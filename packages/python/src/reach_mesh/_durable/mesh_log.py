"""Keeps steps as children of their task. It outwaits any outage, since to give up would lose paid work."""

import asyncio
import itertools
import math
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._core import Core
from reach_mesh._durable.steps import RecordedStep, result_name
from reach_mesh._payloads.cargo import write_payload
from reach_mesh._payloads.receive import Role, fetch_payload, inline_json_of, names_blobs
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._runtime.loop import spawn
from reach_mesh._values.json import JsonText
from reach_mesh._wire.step_pb2 import RecalledStep, RecallStepsRequest, StepService

T = TypeVar("T")

_MAX_RECALLED_STEPS = 1000


class MeshLog:
    def __init__(self, core: Core) -> None:
        self._connection = core.connection
        self._caller = core.caller
        self._asking: dict[str, tuple[list[str], asyncio.Task[list[RecalledStep] | ReachError]]] = {}
        """For each attempt, the keys that have gathered in this turn, and what will answer them."""

    async def recall(self, task: CurrentTask, key: str) -> RecordedStep | None:
        end_errand = task.begin_errand()
        try:
            step = await self._recall_in_batch(task, key)
            if step.HasField("error"):
                raise from_failure(step.error)
            if not step.HasField("result"):
                return None
            result = JsonText(inline_json_of(step.result))
            if names_blobs(step.result):
                role = Role(result_name(key), "INVALID_ARGUMENT")
                result = await while_it_lasts(task, fetch_payload(self._connection.blobs, role, step.result, math.inf))
            return RecordedStep(result, step.entries if step.HasField("entries") else None)
        finally:
            end_errand()

    async def record(self, task: CurrentTask, key: str, step: RecordedStep) -> None:
        # So that one which is too large is named as a step's result, and not as a child's input.
        write_payload(result_name(key), step.result, self._connection.limits, "INVALID_ARGUMENT")
        for failures in itertools.count(1):
            try:
                await self._caller.submit_step(key, step.result, step.entries, task)
                return
            except ReachError as error:
                if error.reason != "UNAVAILABLE":
                    raise
            await while_it_lasts(task, self._connection.pause(self._connection.retry_delay(failures)))

    async def _recall_in_batch(self, task: CurrentTask, key: str) -> RecalledStep:
        if task.fence not in self._asking:
            self._asking[task.fence] = [], spawn(self._ask(task))
        keys, answering = self._asking[task.fence]
        place = len(keys)
        keys.append(key)
        answers = await asyncio.shield(answering)
        if isinstance(answers, ReachError):
            raise answers
        return answers[place]

    async def _ask(self, task: CurrentTask) -> list[RecalledStep] | ReachError:
        keys, _ = self._asking.pop(task.fence)
        principal = self._connection.self._replace(task_id=task.task_id, fence=task.fence)
        answers: list[RecalledStep] = []
        try:
            while len(answers) < len(keys):
                request = RecallStepsRequest(keys=keys[len(answers) : len(answers) + _MAX_RECALLED_STEPS])
                call = self._connection.unary(StepService.recall_steps, request, principal=principal, patience=math.inf)
                answers.extend((await while_it_lasts(task, call)).steps)
        except ReachError as error:
            return error
        return answers


async def while_it_lasts(task: CurrentTask, work: Coroutine[Any, Any, T], context: Context | None = None) -> T:
    """Stops `work`, and raises the reason, if the attempt is aborted first."""
    if ending := task.ending:
        work.close()
        raise ending
    running = spawn(work, context)
    reasons: list[ReachError] = []

    def stop(reason: ReachError) -> None:
        reasons.append(reason)
        running.cancel()

    release = task.on_abort(stop)
    try:
        return await running
    except asyncio.CancelledError:
        if reasons:
            raise reasons[0] from None
        raise
    finally:
        release()
