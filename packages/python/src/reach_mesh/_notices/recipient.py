"""A subscriber's own functions, which run on its thread or loop and never on the SDK's."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar, copy_context
from functools import partial

from reach_mesh._agent.host import Host, is_async
from reach_mesh._connection.current_span import enter_span
from reach_mesh._connection.current_task import CurrentNotice, running_notice
from reach_mesh._notices.notice import Notice, to_notice
from reach_mesh._protocol.errors import log
from reach_mesh._protocol.names import quote
from reach_mesh._runtime.loop import post, spawn
from reach_mesh._wire import notice_pb2 as wire

NoticeHandler = Callable[[Notice], object]
"""Plain or async."""
NoticeErrorHandler = Callable[[BaseException, Notice | None], object]

_handling: ContextVar["_Handling | None"] = ContextVar("reach_mesh.subscription", default=None)


class Recipient:
    def __init__(self, host: Host, handler: NoticeHandler, on_error: NoticeErrorHandler | None) -> None:
        self.host = host
        self.handler = handler
        self.is_async = is_async(handler)
        self.needs_loop = self.is_async
        """Also true once a plain handler, such as a lambda around an async one, has returned an awaitable."""
        self._on_error = on_error or _warn

    @property
    def is_handling(self) -> bool:
        """Whether the current context is that of its handler, which is still at work."""
        handling = _handling.get()
        return handling is not None and handling.recipient is self and not handling.over

    @property
    def is_gone(self) -> bool:
        """Whether the loop that its handler needs has closed."""
        return self.needs_loop and self.host.is_gone

    def handle(self, namespace: str, notice: wire.Notice, ended: Callable[[bool], None]) -> None:
        """`ended` is told, on the SDK's loop, whether the handler succeeded."""
        _Handling(self, namespace, notice, ended).start()

    def report(self, error: BaseException, notice: Notice | None = None) -> None:
        self.host.tell(partial(self._on_error, error), notice)


class _Handling:
    def __init__(self, recipient: Recipient, namespace: str, sent: wire.Notice, ended: Callable[[bool], None]) -> None:
        self.recipient = recipient
        self.over = False
        self._current = CurrentNotice(namespace, sent.id, in_chain=bool(sent.trace_id))
        self._sent = sent
        self._ended = ended
        self._notice: Notice | None = None

    def start(self) -> None:
        host = self.recipient.host
        if self.recipient.is_async:
            host.on_loop(lambda: spawn(self._run_async(self._call)))
        else:
            host.on_thread(self._run_blocking)

    def _call(self) -> object:
        _handling.set(self)
        running_notice.set(self._current)
        enter_span(self._sent.trace_context)
        self._notice = to_notice(self._sent)
        return self.recipient.handler(self._notice)

    def _run_blocking(self) -> None:
        try:
            result = self._call()
        except BaseException as error:
            self._end(error)
            return
        if inspect.isawaitable(result):
            self.recipient.needs_loop = True
            context = copy_context()
            self.recipient.host.on_loop(lambda: spawn(self._run_async(lambda: result), context))
        else:
            self._end(None)

    async def _run_async(self, call: Callable[[], object]) -> None:
        try:
            if isinstance(pending := call(), Awaitable):
                await pending
        except BaseException as error:
            self._end(error)
            if isinstance(error, KeyboardInterrupt | GeneratorExit):
                raise
        else:
            self._end(None)

    def _end(self, error: BaseException | None) -> None:
        self.over = True
        # A loop that is ending cancels its tasks, which is no fault of the handler's.
        if error is not None and not isinstance(error, asyncio.CancelledError):
            self.recipient.report(error, self._notice)
        post(partial(self._ended, error is None))


def _warn(error: BaseException, notice: Notice | None) -> None:
    if notice is None:
        log.warning("%s", error)
    else:
        log.warning("handling notice %s on %s failed", notice.id, quote(notice.topic), exc_info=error)
