"""`gather` and `decide`, for both sides. In a handler that runs again, each rejoins its agents and ends as it did."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from typing_extensions import Unpack

from reach_mesh._agent.host import Host
from reach_mesh._caller.pending import is_refusal
from reach_mesh._connection.current_task import running_task
from reach_mesh._core import Core
from reach_mesh._facade import Facade
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.jobs import loop_home, thread_home
from reach_mesh._together.decide import decide
from reach_mesh._together.gather import gather
from reach_mesh._together.matter import Matter
from reach_mesh._together.options import DecideOptions, GatherOptions
from reach_mesh._together.results import Decision, Gathered
from reach_mesh._together.sitting import Sitting

T = TypeVar("T")


@contextmanager
def _as_a_child() -> Iterator[None]:
    """Like a child's failure, a refusal would only come again if the handler were retried."""
    try:
        yield
    except ReachError as error:
        if (task := running_task.get()) and is_refusal(error):
            task.blame_child(error)
        raise


def _sitting(core: Core, sit: Callable[[Sitting], Awaitable[T]], matter: Matter) -> Callable[[], Awaitable[T]]:
    return lambda: sit(Sitting(core, matter))


class Conferring(Facade):
    def gather(self, capability: str, input: object = None, **options: Unpack[GatherOptions]) -> Gathered:
        """Gives one input to several distinct agents. An agent's failure is listed under `missing`, and not raised."""
        with _as_a_child():
            matter = Matter("gather", capability, input, options, thread_home(), Host())
            return self._core.run_blocking(_sitting(self._core, gather, matter))

    def decide(self, capability: str, input: object = None, **options: Unpack[DecideOptions]) -> Decision:
        """Decides by rules, or else a vote among distinct agents, or else an arbiter. No verdict is `REJECTED`."""
        with _as_a_child():
            matter = Matter("decide", capability, input, options, thread_home(), Host())
            return self._core.run_blocking(_sitting(self._core, decide, matter))


class AsyncConferring(Facade):
    async def gather(self, capability: str, input: object = None, **options: Unpack[GatherOptions]) -> Gathered:
        """Gives one input to several distinct agents. An agent's failure is listed under `missing`, and not raised."""
        with _as_a_child():
            matter = Matter("gather", capability, input, options, loop_home(), Host.here())
            return await self._core.run_async(_sitting(self._core, gather, matter))

    async def decide(self, capability: str, input: object = None, **options: Unpack[DecideOptions]) -> Decision:
        """Decides by rules, or else a vote among distinct agents, or else an arbiter. No verdict is `REJECTED`."""
        with _as_a_child():
            matter = Matter("decide", capability, input, options, loop_home(), Host.here())
            return await self._core.run_async(_sitting(self._core, decide, matter))
