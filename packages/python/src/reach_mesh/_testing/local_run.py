import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from reach_mesh._agent.attempt import Attempt
from reach_mesh._agent.event_buffer import EventBudget
from reach_mesh._agent.host import Host
from reach_mesh._agent.run import Routine, Run
from reach_mesh._agent.slots import Slots
from reach_mesh._agent.task import TaskContext
from reach_mesh._durable.steps import Steps
from reach_mesh._payloads.cargo import Cargo
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import DEFAULT_LIMITS
from reach_mesh._registry.capabilities import CapabilityInfo
from reach_mesh._runtime.loop import post
from reach_mesh._testing.heritage import matches_any
from reach_mesh._testing.local_children import LocalChildren
from reach_mesh._testing.local_mesh import AsyncLocalMesh, LocalMesh
from reach_mesh._testing.options import EventType
from reach_mesh._values.json import JsonText, read_json
from reach_mesh._wire.agent_pb2 import Assignment, Result

Report = Callable[[EventType, object], None]


class Failed(NamedTuple):
    """A value, since no `asyncio.Future` can hold all that a handler may raise."""

    error: BaseException
    judged: bool
    """It is the mesh's verdict, and not something that the handler raised."""


@dataclass(frozen=True, slots=True)
class RunSetting:
    assignment: Assignment
    routine: Routine
    input: JsonText
    context: TaskContext
    children: LocalChildren
    host: Host
    slots: Slots
    allowed: list[CapabilityInfo]
    """The stand-ins that the task may call."""
    stop: Callable[[BaseException], None]
    """Ends the whole run, on the SDK's loop."""


class LocalAttempt:
    """One run of a handler, with the `task` that an agent would give it.

    It is the attempt's owner, the handler's `Surroundings` and `StandIns`, and the run's listener.
    """

    namespace = "run_handler"
    limits = DEFAULT_LIMITS

    def __init__(self, setting: RunSetting, number: int, report: Report | None = None) -> None:
        self.stand_ins = self
        self.host = setting.host
        self.slots = setting.slots
        self.event_budget = EventBudget(0)
        self.steps = Steps(setting.children)
        self.mesh = LocalMesh(setting.children)
        self.async_mesh = AsyncLocalMesh(setting.children)
        self._setting = setting
        self._number = number
        self._report = report
        self._ending: asyncio.Future[JsonText | Failed] = asyncio.get_running_loop().create_future()

    async def run(self) -> JsonText | Failed:
        """Cancelling it cancels the attempt."""
        setting = self._setting
        assignment = Assignment(attempt=self._number, fence=str(self._number))
        assignment.MergeFrom(setting.assignment)
        attempt = Attempt(assignment, self)
        attempt.on_abort(lambda reason: self._end(Failed(reason, True)))
        attempt.begin_work()
        try:
            Run(attempt, setting.routine, setting.input, setting.context, self, self).start()
            return await self._ending
        except asyncio.CancelledError as cancellation:
            attempt.abort(ReachError("CANCELED", str(cancellation) or "the run was canceled"))
            raise
        finally:
            attempt.end_work(Result(released=True))

    def offered(self, only: list[str] | None, except_: list[str]) -> list[CapabilityInfo]:
        wanted = (it for it in self._setting.allowed if only is None or matches_any(only, it.name))
        return [it for it in wanted if not matches_any(except_, it.name)]

    def refuse(self, method: str) -> NoReturn:
        served = "run_handler has only call, submit and tools"
        error = invalid(f"{method}() needs a mesh, and {served}; test the handler with start_mesh")
        post(lambda: self._setting.stop(error))
        raise error

    def changed(self, attempt: Attempt) -> None:
        if not self._report:
            return
        if event := attempt.events and attempt.events.take_unsent():
            self._report(event.kind, read_json(event.json))
        if attempt.usage is not attempt.usage_sent:
            attempt.usage_sent = attempt.usage
            self._report("usage", attempt.usage)

    def slot_freed(self) -> None:
        """Nothing here waits for a slot."""

    def returned(self, attempt: Attempt, output: str | Cargo) -> None:
        written = JsonText(output) if isinstance(output, str) else output.value
        try:
            # As a router would.
            if isinstance(output, str) and (check := self._setting.routine.output.unopened):
                check(written)
        except ReachError as error:
            self.misfit(attempt, error)
        else:
            post(lambda: self._end(written))

    def raised(self, attempt: Attempt, error: BaseException) -> None:
        post(lambda: self._end(Failed(error, False)))

    def misfit(self, attempt: Attempt, error: ReachError) -> None:
        post(lambda: self._end(Failed(error, True)))

    def skipped(self, attempt: Attempt) -> None:
        """Its abort has ended it."""

    def _end(self, ending: JsonText | Failed) -> None:
        if not self._ending.done():
            self._ending.set_result(ending)
