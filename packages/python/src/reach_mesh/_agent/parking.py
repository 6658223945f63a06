import asyncio
from collections.abc import Callable

from reach_mesh._agent.attempt import Attempt
from reach_mesh._connection.connection import Connection
from reach_mesh._protocol.limits import MAX_AWAITED_TASKS
from reach_mesh._runtime.loop import later

_TELL_AFTER = 0.2
"""What a handler waits for is told only once it has stayed the same for this long, so brief waits cost nothing."""
_CHEAP_CALLS = 100
"""A handler that runs again repeats its calls. Up to this many are thought cheap."""


class Parking:
    """Decides when an instance's suspended handlers are parked."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._timers: dict[Attempt, asyncio.TimerHandle] = {}
        """Every suspended handler that is not about to be parked."""
        self._expendable: dict[Attempt, None] = {}
        """Those that may be parked to make room, the longest quiet first."""
        self._draining = False

    def drain(self) -> None:
        """From now on, a handler is parked as soon as it can be."""
        self._draining = True
        for attempt in list(self._timers):
            self.review(attempt)

    def review(self, attempt: Attempt) -> None:
        """Its waits have changed, so its time starts again: one that is getting results is not parked."""
        self.forget(attempt)
        attempt.stirs_reviewed = attempt.stirs
        if not attempt.suspended:
            return
        if self._draining and attempt.parkable:
            self._park(attempt, "the agent is closing")
            return
        first = min(_TELL_AFTER, self._connection.limits.park_after)
        self._timers[attempt] = later(first, _unless_stirred(attempt, lambda: self._fell_quiet(attempt, first)))
        if attempt.parkable and attempt.calls <= _CHEAP_CALLS:
            self._expendable[attempt] = None

    def forget(self, attempt: Attempt) -> None:
        if timer := self._timers.pop(attempt, None):
            timer.cancel()
            self._expendable.pop(attempt, None)

    def make_room(self) -> None:
        """Where none can be parked, the router has the excess keep their slots."""
        most = self._connection.limits.max_suspended
        while len(self._timers) > most and self._expendable:
            self._park(next(iter(self._expendable)), f"its instance has over {most} suspended handlers")

    def _fell_quiet(self, attempt: Attempt, quiet: float) -> None:
        _once_idle(attempt, attempt.fell_quiet)
        if not attempt.parkable or len(attempt.awaited_ids()) > MAX_AWAITED_TASKS:
            return
        # In proportion to the cost of running it again, so that slow results do not make the replays quadratic.
        patience = self._connection.limits.park_after * max(1, attempt.calls / _CHEAP_CALLS)
        park = _unless_stirred(attempt, lambda: self._park(attempt, f"its handler has waited for {patience:g} s"))
        self._timers[attempt] = later(patience - quiet, park)

    def _park(self, attempt: Attempt, why: str) -> None:
        self.forget(attempt)
        _once_idle(attempt, lambda: attempt.park(why))


def _once_idle(attempt: Attempt, act: Callable[[], None]) -> None:
    """One branch may not yet have seen a result. Parked now, it would stall until what another waits for had ended."""
    if attempt.handler:
        attempt.handler.once_caught_up(_unless_stirred(attempt, act))


def _unless_stirred(attempt: Attempt, act: Callable[[], None]) -> Callable[[], None]:
    """A change of its waits brings a review of its own."""
    stirs = attempt.stirs
    return lambda: act() if attempt.stirs == stirs else None
