import time
from collections.abc import Callable

from reach_mesh._runtime.loop import later

_GRACE = 0.25
"""After a spell in which this process could not run, frames may be waiting that take a few turns to arrive."""


class Silence:
    """Calls `alarm` when nothing has been `heard` for `seconds`."""

    def __init__(self, seconds: float, alarm: Callable[[], object]) -> None:
        self._seconds = seconds
        self._alarm = alarm
        self._excused = False
        self.heard()
        self._wait(seconds)

    def heard(self) -> None:
        self._heard_at = time.monotonic()

    def stop(self) -> None:
        self._timer.cancel()

    def _wait(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds
        self._timer = later(seconds, self._look)

    def _look(self) -> None:
        now = time.monotonic()
        left = self._heard_at + self._seconds - now
        if left > 0:
            self._wait(left)
        elif now - self._due > _GRACE and not self._excused:
            self._excused = True
            self._wait(_GRACE)
            return
        else:
            self._alarm()
        self._excused = False
