"""An async generator of the SDK's loop, as an iterator for a user's thread or loop."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from typing_extensions import Self

from reach_mesh._connection.current_task import refuse_under_test
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._runtime.loop import is_forked, post

if TYPE_CHECKING:
    from reach_mesh._core import Core

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class _Source(Generic[T]):
    """The side of a stream that is on the SDK's loop."""

    def __init__(self, core: "Core", start: Callable[[], AsyncGenerator[T, None]]) -> None:
        self.context = copy_context()
        self.begun = False
        self._core = core
        self._start = start
        self._items: AsyncGenerator[T, None] | None = None
        self._reading: asyncio.Task[Any] | None = None
        self._closing: asyncio.Task[None] | None = None

    async def next(self) -> tuple[T] | None:
        if self._closing:
            return None
        if self._reading:
            raise RuntimeError("two threads or tasks are reading one stream; give each its own")
        self._reading = asyncio.current_task()
        try:
            if self._items is None:
                await self._core.open()
                self._items = self._start()
            return (await anext(self._items),)
        except StopAsyncIteration:
            return None
        except asyncio.CancelledError:
            if self._closing:
                return None
            raise
        finally:
            self._reading = None

    def begin_closing(self) -> asyncio.Task[None]:
        self._closing = self._closing or self._core.tidy(self._close(), self.context)
        return self._closing

    def closed(self) -> Awaitable[None]:
        return asyncio.shield(self.begin_closing())

    async def _close(self) -> None:
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
        if self._items:
            await self._items.aclose()


class _Reader(Generic[T_co]):
    def __init__(self, core: "Core", start: Callable[[], AsyncGenerator[T_co, None]]) -> None:
        self._source = _Source(core, start)
        refuse_under_test()

    def _drop(self) -> None:
        if self._source.begun and not is_forked():
            self._source.begun = False
            post(self._source.begin_closing)

    # A loop that is left early drops its iterator. An async generator would be closed only some turns later, by when
    # the mesh may have closed too, and the task would be left running.
    __del__ = _drop


class Stream(_Reader[T_co]):
    """An iterator that starts with its loop. It stops when it is closed, dropped or left as a context manager."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T_co:
        self._source.begun = True
        try:
            item = run_blocking(self._source.next, self._source.context)
        except (KeyboardInterrupt, SystemExit):
            self._drop()
            raise
        if item is None:
            raise StopIteration
        return item[0]

    def close(self) -> None:
        run_blocking(self._source.closed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncStream(_Reader[T_co]):
    """An async iterator that starts with its loop. It stops when it is closed, dropped or left as a context manager."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T_co:
        self._source.begun = True
        try:
            item = await run_async(self._source.next, self._source.context)
        except asyncio.CancelledError:
            self._drop()
            raise
        if item is None:
            raise StopAsyncIteration
        return item[0]

    async def aclose(self) -> None:
        await run_async(self._source.closed)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
