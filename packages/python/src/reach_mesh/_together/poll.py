import asyncio
from collections.abc import Mapping
from contextvars import copy_context
from typing import Any

from typing_extensions import Self

from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import cut_text
from reach_mesh._runtime.loop import spawn
from reach_mesh._together.results import Record, Reply
from reach_mesh._together.sitting import Sitting

_ABSENCES = frozenset(
    {
        "HANDLER_FAILED",
        "AGENT_LOST",
        "NO_AGENT",
        "TIMED_OUT",
        "CANCELED",
        "INVALID_INPUT",
        "INVALID_OUTPUT",
        "CIRCUIT_OPEN",
        "OUTCOME_UNKNOWN",
        "REJECTED",
        "DEADLOCK",
    }
)
"""What can befall one agent's task. Any other error is the request's, or the whole tree's, and is raised."""
_MAX_MESSAGE_BYTES = 1024


def missing_for(agent: str, reason: str, message: str) -> Record:
    return {"agent": agent, "reason": reason, "message": cut_text(message, _MAX_MESSAGE_BYTES)}


class Poll:
    """The tasks of a panel's agents. Leaving it cancels those that have not ended."""

    def __init__(self, sitting: Sitting, panel: Record, options: Mapping[str, Any], enough: int | None = None) -> None:
        self._sitting = sitting
        self._agents: list[str] = panel["agents"]
        self._enough = enough or len(self._agents)
        self._outputs: dict[str, Any] = {}
        self._errors: dict[str, ReachError] = {}
        self._failure: Exception | None = None
        self._decided = asyncio.Event()
        shared = {**options, "total_timeout": panel["leftMs"] / 1000 if "leftMs" in panel else None}
        self._calls = [spawn(self._ask(agent, shared), copy_context()) for agent in self._agents]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        # After an outage the handler runs again, and must find its children still at work.
        if not (self._sitting.task and isinstance(error, ReachError) and error.reason == "UNAVAILABLE"):
            for call in self._calls:
                call.cancel()

    async def closed(self) -> tuple[list[Reply], list[Record]]:
        """The replies and the missing, once enough have replied or all have ended."""
        await self._decided.wait()
        if self._failure:
            raise self._failure
        misfits = [error for error in self._errors.values() if error.reason == "INVALID_INPUT"]
        if len(misfits) == len(self._agents):
            raise misfits[0]
        overtaken = ReachError("CANCELED", "the quorum was reached without it")
        absent = {agent: self._errors.get(agent, overtaken) for agent in self._agents if agent not in self._outputs}
        replies = [Reply(agent, self._outputs[agent]) for agent in self._agents if agent in self._outputs]
        return replies, [missing_for(agent, error.reason, error.message) for agent, error in absent.items()]

    async def _ask(self, agent: str, shared: Mapping[str, Any]) -> None:
        sitting, matter = self._sitting, self._sitting.matter
        options = {**shared, "agent": agent, "key": sitting.key_of_agent(agent)}
        try:
            # One stand-in would otherwise speak for every agent whose breaker is open.
            output = await sitting.call(matter.capability, matter.input, options, no_fallback=True)
        except Exception as error:
            is_over = sitting.core.connection.closed or (sitting.task and sitting.task.ending)
            if isinstance(error, ReachError) and error.reason in _ABSENCES and not is_over:
                self._errors[agent] = error
            elif not self._decided.is_set():
                self._failure = error
        else:
            if len(self._outputs) < self._enough:
                self._outputs[agent] = output
        replied = len(self._outputs)
        if self._failure or replied == self._enough or replied + len(self._errors) == len(self._agents):
            self._decided.set()
