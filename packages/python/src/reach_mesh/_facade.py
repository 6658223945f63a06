"""How a method's logic, written once for the SDK's loop, joins the blocking and the async side of the SDK.

    async def question(core: Core, id: str) -> Question: ...

    class Questions(Facade):
        question = blocking(question)

    class AsyncQuestions(Facade):
        question = awaitable(question)

The method keeps the function's signature and docstring. One that must touch a user's object on the user's own thread,
or wrap its result, is written out with `core.run_blocking` and `core.run_async`.
"""

import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from typing_extensions import Self

from reach_mesh._connection.current_task import refuse_under_test
from reach_mesh._core import Core
from reach_mesh._runtime.streams import AsyncStream, Stream

P = ParamSpec("P")
T = TypeVar("T")


class Facade:
    """What a user holds: a mesh, or a part of one such as `mesh.context`."""

    def __init__(self, core: Core) -> None:
        self._core = core

    @classmethod
    def _over(cls, core: Core) -> Self:
        """Another face of a connection that exists."""
        facade = cls.__new__(cls)
        Facade.__init__(facade, core)
        return facade


def blocking(work: Callable[Concatenate[Core, P], Awaitable[T]]) -> Callable[Concatenate[Facade, P], T]:
    @functools.wraps(work)
    def method(self: Facade, /, *args: P.args, **options: P.kwargs) -> T:
        refuse_under_test(work.__name__)
        return self._core.run_blocking(lambda: work(self._core, *args, **options))

    return method


def awaitable(
    work: Callable[Concatenate[Core, P], Awaitable[T]],
) -> Callable[Concatenate[Facade, P], Coroutine[Any, Any, T]]:
    @functools.wraps(work)
    async def method(self: Facade, /, *args: P.args, **options: P.kwargs) -> T:
        refuse_under_test(work.__name__)
        return await self._core.run_async(lambda: work(self._core, *args, **options))

    return method


def blocking_stream(
    items: Callable[Concatenate[Core, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Facade, P], Stream[T]]:
    @functools.wraps(items)
    def method(self: Facade, /, *args: P.args, **options: P.kwargs) -> Stream[T]:
        refuse_under_test(items.__name__)
        return Stream(self._core, lambda: items(self._core, *args, **options))

    return method


def async_stream(
    items: Callable[Concatenate[Core, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Facade, P], AsyncStream[T]]:
    @functools.wraps(items)
    def method(self: Facade, /, *args: P.args, **options: P.kwargs) -> AsyncStream[T]:
        refuse_under_test(items.__name__)
        return AsyncStream(self._core, lambda: items(self._core, *args, **options))

    return method
