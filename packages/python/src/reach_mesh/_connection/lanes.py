import asyncio
import copy
from collections.abc import Awaitable, Callable, Sequence
from contextvars import copy_context
from typing import Any, Generic, NamedTuple, TypeVar

from reach_mesh._connection.channel import Principal
from reach_mesh._protocol.batching import split_batch
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import FRAME_BYTES
from reach_mesh._runtime.loop import spawn

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_UNSENT_BYTES = 64 * 1024 * 1024


class _Waiting(NamedTuple):
    item: Any
    bytes: int
    answer: asyncio.Future[Any]


def lane_of(principal: Principal) -> str:
    return f"{principal.task_id}/{principal.fence}"


class Lanes(Generic[Item, Result]):
    """Sends in batches. Each sender, the program or one attempt, has one call under way, which keeps its order."""

    def __init__(
        self,
        what: str,
        max_items: Callable[[], int],
        send: Callable[[Principal, list[Item]], Awaitable[Sequence[Result | ReachError]]],
    ) -> None:
        """`what` names the items in a message. `send` gives a result or an error for each, in order."""
        self._what = what
        self._max_items = max_items
        self._send = send
        self._lanes: dict[str, tuple[list[_Waiting], asyncio.Task[None]]] = {}
        self._unsent_bytes = 0

    def add(self, principal: Principal, item: Item, bytes: int) -> asyncio.Future[Result | ReachError]:
        """The item is sent even if its answer is no longer awaited."""
        if self._unsent_bytes >= _MAX_UNSENT_BYTES:
            message = f"{_MAX_UNSENT_BYTES} bytes of {self._what} are not yet sent; await some before sending more"
            raise ReachError("QUEUE_FULL", message)
        lane = lane_of(principal)
        if lane not in self._lanes:
            # An attempt's lane is as patient as that attempt.
            self._lanes[lane] = [], spawn(self._empty(principal), copy_context() if principal.task_id else None)
        answer = asyncio.get_running_loop().create_future()
        self._lanes[lane][0].append(_Waiting(item, bytes, answer))
        self._unsent_bytes += bytes
        return answer

    async def flushed(self) -> None:
        """Returns when every item given so far is sent or has failed."""
        if self._lanes:
            await asyncio.wait([emptied for _, emptied in self._lanes.values()])

    async def _empty(self, principal: Principal) -> None:
        waiting, _ = self._lanes[lane_of(principal)]
        while waiting:
            taken, waiting[:] = waiting[:], []
            await self._send_all(principal, taken)
        del self._lanes[lane_of(principal)]

    async def _send_all(self, principal: Principal, taken: list[_Waiting]) -> None:
        failure: ReachError | None = None
        for batch in split_batch(taken, lambda one: one.bytes, FRAME_BYTES, self._max_items()):
            results: Sequence[Result | ReachError] = ()
            # Those behind a call that failed are not sent, or they would pass it.
            if failure is None:
                try:
                    results = await self._send(principal, [one.item for one in batch])
                except Exception as error:
                    failure = (
                        error if isinstance(error, ReachError) else ReachError("INTERNAL", repr(error), cause=error)
                    )
            for place, one in enumerate(batch):
                self._unsent_bytes -= one.bytes
                if not one.answer.done():
                    one.answer.set_result(copy.copy(failure) if failure else results[place])
