import builtins

from reach_mesh._connection.in_handler import until_aborted
from reach_mesh._context.board_calls import AbsentBoardValue, BoardCalls, BoardChange, write_value
from reach_mesh._core import Core
from reach_mesh._runtime.streams import AsyncStream, Stream
from reach_mesh._values import options as rules


class _Board:
    def __init__(self, core: Core, project: str) -> None:
        rules.name("the board's project", project)
        self._core = core
        self._calls = BoardCalls(core.connection, project)

    @property
    def project(self) -> str:
        return self._calls.project

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.project!r})"


class Board(_Board):
    """A project's named values."""

    def get(self, key: str) -> BoardChange | AbsentBoardValue:
        return self._core.run_blocking(lambda: self._calls.get(key))

    def set(
        self, key: str, value: object, *, if_version: int | None = None, detached: bool | None = None
    ) -> BoardChange:
        """Raises `VERSION_CONFLICT` unless `if_version` is the key's. 0 stands for a key that has no value."""
        written = write_value(key, value)
        return self._core.run_blocking(lambda: self._calls.set(key, written, if_version, detached))

    def delete(self, key: str, *, if_version: int | None = None, detached: bool | None = None) -> BoardChange | None:
        """Gives the change, or `None` if the key had no value. Its history stays."""
        return self._core.run_blocking(lambda: self._calls.delete(key, if_version, detached))

    def list(self) -> builtins.list[BoardChange]:
        """All the values of one moment, by key."""
        return self._core.run_blocking(self._calls.values)

    def history(self, key: str, *, limit: int | None = None, before: int | None = None) -> builtins.list[BoardChange]:
        """The key's changes, newest first, or those of versions below `before`."""
        return self._core.run_blocking(lambda: self._calls.history(key, limit, before))

    def watch(self, *, after: int | None = None) -> Stream[BoardChange]:
        """The current values, or else what came `after` a revision, and then every change, once and in order."""
        return Stream(self._core, lambda: until_aborted(self._core.connection, self._calls.watch(after)))


class AsyncBoard(_Board):
    """A project's named values."""

    async def get(self, key: str) -> BoardChange | AbsentBoardValue:
        return await self._core.run_async(lambda: self._calls.get(key))

    async def set(
        self, key: str, value: object, *, if_version: int | None = None, detached: bool | None = None
    ) -> BoardChange:
        """Raises `VERSION_CONFLICT` unless `if_version` is the key's. 0 stands for a key that has no value."""
        written = write_value(key, value)
        return await self._core.run_async(lambda: self._calls.set(key, written, if_version, detached))

    async def delete(
        self, key: str, *, if_version: int | None = None, detached: bool | None = None
    ) -> BoardChange | None:
        """Gives the change, or `None` if the key had no value. Its history stays."""
        return await self._core.run_async(lambda: self._calls.delete(key, if_version, detached))

    async def list(self) -> builtins.list[BoardChange]:
        """All the values of one moment, by key."""
        return await self._core.run_async(self._calls.values)

    async def history(
        self, key: str, *, limit: int | None = None, before: int | None = None
    ) -> builtins.list[BoardChange]:
        """The key's changes, newest first, or those of versions below `before`."""
        return await self._core.run_async(lambda: self._calls.history(key, limit, before))

    def watch(self, *, after: int | None = None) -> AsyncStream[BoardChange]:
        """The current values, or else what came `after` a revision, and then every change, once and in order."""
        return AsyncStream(self._core, lambda: until_aborted(self._core.connection, self._calls.watch(after)))
