"""The threads that run blocking handlers."""

import threading
from collections import deque
from collections.abc import Callable

from reach_mesh._protocol.errors import log

_IDLE_SECONDS = 30.0


class Workers:
    """Gives every job a thread, however many others are blocked.

    There is no bound here, since a handler that waits for a child must not keep that child from running. The router
    bounds the jobs: an instance's concurrency, plus its suspended handlers.

    One thread is woken at a time, and wakes the next if it leaves jobs behind. That one cannot run until the first
    gives up the GIL, so a burst of quick jobs is done by a thread or two, and a burst of slow ones fans out.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._jobs: deque[Callable[[], None]] = deque()
        # A held lock for each idle thread. The last is woken first, so that those which are not needed expire.
        self._idle: dict[threading.Lock, None] = {}
        self._waking = False

    def run(self, job: Callable[[], None]) -> None:
        """The job must not raise."""
        with self._lock:
            self._jobs.append(job)
            if self._waking:
                return
            self._waking = True
        self._wake()

    def _wake(self) -> None:
        with self._lock:
            if self._idle:
                self._idle.popitem()[0].release()
                return
        try:
            # A daemon, so that a handler which never stops cannot keep the process past its drain.
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
        except RuntimeError as error:
            self._waking = False
            log.warning("a handler must wait for another's thread, since the system gives no more: %s", error)

    def _work(self) -> None:
        bell = threading.Lock()
        bell.acquire()
        woken = True
        while True:
            with self._lock:
                if woken:
                    self._waking = False
                job = self._jobs.popleft() if self._jobs else None
                wakes_next = bool(self._jobs) and not self._waking
                if wakes_next:
                    self._waking = True
                if job is None:
                    self._idle[bell] = None
            if wakes_next:
                self._wake()
            woken = job is None
            if job is not None:
                job()
            elif not self._await(bell):
                return

    def _await(self, bell: threading.Lock) -> bool:
        if bell.acquire(timeout=_IDLE_SECONDS):
            return True
        with self._lock:
            self._idle.pop(bell, None)
            # It may have been rung since the time ran out.
            return bell.acquire(blocking=False)
