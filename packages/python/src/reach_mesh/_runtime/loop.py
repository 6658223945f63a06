"""The SDK's own thread and event loop, on which all its state lives.

Nothing that a user's thread or loop does, short of holding the interpreter's lock, can therefore delay a heartbeat.
There is one for the process, since grpc.aio shares one poller among all loops, and cannot outlive one that has closed.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, TypeVar

from reach_mesh._protocol.errors import invalid, log

T = TypeVar("T")


class Mailbox:
    """Runs functions on a loop, in order. A burst wakes the loop once, where `call_soon_threadsafe` would each time."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._letters: deque[Callable[[], object]] = deque()
        self._woken = False

    def post(self, letter: Callable[[], object]) -> None:
        """From any thread. It takes no lock, so a finalizer or a signal handler may call it."""
        self._letters.append(letter)
        if self._woken:
            return
        try:
            self._woken = True
            self.loop.call_soon_threadsafe(self._deliver, context=Context())
        except RuntimeError:
            pass  # The loop has closed, and nobody on it waits any more.
        except BaseException:
            self._woken = False  # Ctrl-C came between the two lines.
            raise

    def _deliver(self) -> None:
        self._woken = False
        for _ in range(len(self._letters)):
            try:
                self._letters.popleft()()
            except Exception:
                log.exception("a callback failed")


_starting = threading.Lock()
_mailbox: Mailbox | None = None
_thread: threading.Thread | None = None
_forked = False
_tasks: set[asyncio.Task[Any]] = set()


def post(letter: Callable[[], object]) -> None:
    """Runs it on the SDK's loop, from any thread, after all that were posted before it."""
    sdk_mailbox().post(letter)


def sdk_mailbox() -> Mailbox:
    return _mailbox or _start()


def on_sdk_thread() -> bool:
    return threading.current_thread() is _thread


def is_forked() -> bool:
    return _forked


def _start() -> Mailbox:
    global _mailbox, _thread
    if _forked:
        raise invalid(
            "this process was forked from one that had connected to a mesh, and gRPC does not survive a fork; "
            'connect only after the fork, or start processes with multiprocessing.get_context("spawn")'
        )
    with _starting:
        if _mailbox is None:
            # With it on, gRPC restarts its pollers in a forked child, which often crashes or hangs for it, even one
            # that never uses gRPC. It is read when the process opens its first channel.
            os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
            loop = asyncio.new_event_loop()
            loop.set_exception_handler(_report)
            _thread = threading.Thread(target=loop.run_forever, name="reach-mesh", daemon=True)
            _thread.start()
            _mailbox = Mailbox(loop)
        return _mailbox


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # Where a second loop uses an older grpc.aio, both are woken for each event, and the slower finds nothing to read.
    if not isinstance(context.get("exception"), BlockingIOError):
        loop.default_exception_handler(context)


def _after_fork() -> None:
    global _mailbox, _forked
    _forked = _thread is not None
    _mailbox = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def spawn(work: Coroutine[Any, Any, T], context: Context | None = None) -> asyncio.Task[T]:
    """Starts a task that is kept until it ends, by default in no handler's context.

    Whatever outlives a call must start so, or it would keep that handler's task in memory and act as it.
    """
    task = (Context() if context is None else context).run(asyncio.get_running_loop().create_task, work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


def later(seconds: float, callback: Callable[[], object]) -> asyncio.TimerHandle:
    """A timer in no handler's context."""
    return asyncio.get_running_loop().call_later(seconds, callback, context=Context())


def once_per_turn(flush: Callable[[], object]) -> Callable[[], None]:
    """Gives a function that, however often it is called within one turn of the loop, runs `flush` once after it."""
    scheduled = False

    def run() -> None:
        nonlocal scheduled
        scheduled = False
        flush()

    def schedule() -> None:
        nonlocal scheduled
        if not scheduled:
            scheduled = True
            asyncio.get_running_loop().call_soon(run, context=Context())

    return schedule


async def all_of(*works: Coroutine[Any, Any, T]) -> list[T]:
    """`asyncio.gather`, but the first failure cancels the rest."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
