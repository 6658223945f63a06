"""Running a coroutine on the SDK's loop, and waiting for it from a user's thread or loop."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from reach_mesh._protocol.errors import ReachError, invalid, log
from reach_mesh._runtime.loop import Mailbox, on_sdk_thread, sdk_mailbox, spawn

T = TypeVar("T")

Home = Callable[[Callable[[], object]], None]
"""Has a function run where a user waits: on that event loop, or by that thread while it is blocked in the SDK."""
Undo = Callable[[T], None] | None
"""Is given, on the SDK's loop, a result that was on its way to a user who gave up."""


class _Local(threading.local):
    def __init__(self) -> None:
        self.inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self.mailbox: Callable[[], Mailbox | None] = lambda: None


_local = _Local()


def thread_home() -> Home:
    return _local.inbox.put


def loop_home() -> Home:
    loop = asyncio.get_running_loop()
    mailbox = _local.mailbox()
    if mailbox is None or mailbox.loop is not loop:
        mailbox = Mailbox(loop)
        _local.mailbox = weakref.ref(mailbox)
    return mailbox.post


def at_home(home: Home, callback: Callable[[T], object]) -> Callable[[T], None]:
    """For a user's callback, which must neither hold up the SDK's loop nor fail the call that it reports on."""
    context = copy_context()

    def run(value: T) -> None:
        try:
            result = context.copy().run(callback, value)
            if asyncio.iscoroutine(result):
                spawn(result, context.copy())
        except Exception:
            log.exception("the callback %r failed", callback)

    return lambda value: home(lambda: run(value))


class _Job(Generic[T]):
    """It runs in the context of whoever asked, and so as the same handler's task."""

    __slots__ = ("_context", "_error", "_result", "_task", "_wake", "_work", "done")

    def __init__(self, work: Callable[[], Awaitable[T]], context: Context | None, wake: Callable[[], None]) -> None:
        self.done = False
        self._work = work
        self._context = copy_context() if context is None else context
        self._wake = wake
        self._error: BaseException | None = None
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = spawn(self._run(), self._context)

    def cancel(self, undo: Undo[T]) -> None:
        if self._task:
            self._task.cancel()
        elif undo and self.done and self._error is None:
            undo(self._result)

    async def _run(self) -> None:
        try:
            self._result = await self._work()
        except BaseException as error:
            self._error = error
        self._task = None
        self.done = True
        self._wake()

    def outcome(self) -> T:
        if self._error is None:
            return self._result
        try:
            # The frames of the SDK's loop explain a bug, but only bury a failure that is the mesh's answer.
            raise self._error.with_traceback(None) if isinstance(self._error, ReachError) else self._error
        finally:
            self._error = None


def _nothing() -> None:
    pass


def run_unawaited(work: Callable[[], Awaitable[object]]) -> None:
    """In its turn among the caller's other jobs. What it gives or raises is dropped."""
    sdk_mailbox().post(_Job(work, None, _nothing).start)


def run_blocking(work: Callable[[], Awaitable[T]], context: Context | None = None, undo: Undo[T] = None) -> T:
    """Ctrl-C, or whatever else a signal's handler raises, cancels the work."""
    if on_sdk_thread():
        raise invalid("a blocking call was made on the SDK's own thread, where it would wait for itself")
    post, inbox = sdk_mailbox().post, _local.inbox
    job = _Job(work, context, lambda: inbox.put(_nothing))
    try:
        post(job.start)
        while not job.done or not inbox.empty():
            inbox.get()()
    except BaseException:
        post(lambda: job.cancel(undo))
        raise
    finally:
        # In a signal's handler, this may have taken the wake-up of the wait that the signal interrupted.
        inbox.put(_nothing)
    return job.outcome()


async def run_async(work: Callable[[], Awaitable[T]], context: Context | None = None, undo: Undo[T] = None) -> T:
    """Cancelling the wait cancels the work."""
    post, home = sdk_mailbox().post, loop_home()
    done: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def wake() -> None:
        if not done.done():
            done.set_result(None)

    job = _Job(work, context, lambda: home(wake))
    try:
        post(job.start)
        await done
    except BaseException:
        post(lambda: job.cancel(undo))
        raise
    return job.outcome()
