"""Takes an attempt from its assignment to its result, on a mesh."""

import logging
import math
from collections.abc import Coroutine
from contextvars import Context
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from reach_mesh._agent.attempt import Attempt
from reach_mesh._agent.failure import failure_of, result_of_raised
from reach_mesh._agent.host import Host
from reach_mesh._agent.run import Routine, Run
from reach_mesh._caller.pending import is_refusal
from reach_mesh._connection.current_task import running_task
from reach_mesh._context.reader import read_link
from reach_mesh._core import Core
from reach_mesh._durable.mesh_log import MeshLog, while_it_lasts
from reach_mesh._durable.steps import Steps
from reach_mesh._payloads.cargo import Cargo
from reach_mesh._payloads.receive import INPUT, fetch_payload, inline_json_of, names_blobs
from reach_mesh._protocol.errors import ReachError, log
from reach_mesh._protocol.limits import RouterLimits
from reach_mesh._protocol.names import quote
from reach_mesh._runtime.loop import post, spawn
from reach_mesh._values.json import JsonText
from reach_mesh._wire.agent_pb2 import Result
from reach_mesh._wire.task_pb2 import Payload

if TYPE_CHECKING:
    from reach_mesh._mesh import AsyncMesh, Mesh


def steps_of(core: Core) -> Steps:
    """For `core.part`."""
    return Steps(MeshLog(core))


class Runner:
    """It is the `Surroundings` of an agent's handlers, and the `RunListener` of their runs."""

    def __init__(self, core: Core, host: Host) -> None:
        self.host = host
        self.steps = core.part(steps_of)
        self._core = core

    @property
    def limits(self) -> RouterLimits:
        return self._core.connection.limits

    @cached_property
    def mesh(self) -> "Mesh":
        from reach_mesh._mesh import Mesh

        return Mesh._over(self._core)

    @cached_property
    def async_mesh(self) -> "AsyncMesh":
        from reach_mesh._mesh import AsyncMesh

        return AsyncMesh._over(self._core)

    def start(self, attempt: Attempt, routine: Routine) -> None:
        attempt.begin_work()
        assignment = attempt.assignment
        payload = assignment.input
        if assignment.context_id or names_blobs(payload):
            spawn(self._transfer(attempt, self._fetch_and_start(attempt, routine)))
        else:
            Run(attempt, routine, inline_json_of(payload), None, self, self).start()

    def returned(self, attempt: Attempt, output: str | Cargo) -> None:
        if isinstance(output, str):
            result = Result()
            result.output.json = output
            post(partial(attempt.end_work, result))
        else:
            post(partial(self._begin_upload, attempt, output))

    def raised(self, attempt: Attempt, error: BaseException) -> None:
        post(partial(attempt.end_work, None if attempt.over else result_of_raised(error)))
        if log.isEnabledFor(logging.DEBUG):
            capability = quote(attempt.assignment.capability)
            log.debug("the handler of %s raised, on task %s", capability, attempt.task_id, exc_info=error)

    def misfit(self, attempt: Attempt, error: ReachError) -> None:
        post(partial(attempt.end_work, Result(error=failure_of(error))))

    def skipped(self, attempt: Attempt) -> None:
        post(partial(attempt.end_work, None))

    async def _transfer(self, attempt: Attempt, work: Coroutine[Any, Any, None]) -> None:
        """A payload or an entry that is at fault would be so again. Any other error counts as the handler's."""
        context = Context()
        context.run(running_task.set, attempt)
        try:
            await while_it_lasts(attempt, work, context)
        except Exception as error:
            if isinstance(error, ReachError) and is_refusal(error) and error.reason != "INTERNAL":
                attempt.end_work(Result(error=failure_of(error)))
            else:
                attempt.end_work(result_of_raised(error))

    async def _fetch_and_start(self, attempt: Attempt, routine: Routine) -> None:
        connection, payload = self._core.connection, attempt.assignment.input
        input: JsonText | str = inline_json_of(payload)
        if names_blobs(payload):
            input = await fetch_payload(connection.blobs, INPUT, payload, math.inf)
        context = await read_link(connection, attempt.context_id, math.inf) if attempt.context_id else None
        Run(attempt, routine, input, context, self, self).start()

    def _begin_upload(self, attempt: Attempt, cargo: Cargo) -> None:
        attempt.handler_returned()
        spawn(self._transfer(attempt, self._upload(attempt, cargo)))

    async def _upload(self, attempt: Attempt, cargo: Cargo) -> None:
        payload: Payload = (await cargo.ship(self._core.connection.blobs, math.inf)).payload
        attempt.end_work(Result(output=payload))
