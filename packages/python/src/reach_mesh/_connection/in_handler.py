"""What a long wait owes to the handler that makes it, if one does."""

from collections.abc import AsyncGenerator, Coroutine, Iterator
from contextlib import aclosing, contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

from reach_mesh._connection.connection import Connection
from reach_mesh._connection.current_task import current_task
from reach_mesh._durable.mesh_log import while_it_lasts
from reach_mesh._protocol.errors import ReachError

T = TypeVar("T")


@contextmanager
def errand(connection: Connection) -> Iterator[None]:
    """The handler is not parked meanwhile."""
    task = current_task(connection.namespace)
    end = task.begin_errand() if task else None
    try:
        yield
    finally:
        if end:
            end()


async def unless_aborted(connection: Connection, work: Coroutine[Any, Any, T]) -> T:
    """Raises the reason if the attempt is aborted meanwhile. Nothing else could wake a blocking handler."""
    task = current_task(connection.namespace)
    return await (work if task is None or task.ending else while_it_lasts(task, work, copy_context()))


async def until_aborted(connection: Connection, items: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    """As `unless_aborted`, for an endless stream. One that outlives a handler which ended by itself goes on."""
    task = current_task(connection.namespace)
    reasons: list[ReachError] = []
    release = task.on_abort(reasons.append) if task and not task.ending else None

    async def following() -> tuple[T] | None:
        async for item in items:
            return (item,)
        return None

    try:
        async with aclosing(items):
            while not reasons and (item := await unless_aborted(connection, following())):
                yield item[0]
    finally:
        if release:
            release()
    if reasons:
        raise reasons[0]
