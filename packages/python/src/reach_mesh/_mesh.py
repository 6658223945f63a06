from collections.abc import Sequence

from typing_extensions import Self, Unpack

from reach_mesh._agent.serve import AsyncServing, Serving
from reach_mesh._audit.methods import AsyncAuditing, Auditing
from reach_mesh._batches.methods import AsyncBatching, Batching
from reach_mesh._caller.methods import AsyncTasks, Tasks
from reach_mesh._config.methods import AsyncConfiguring, Configuring
from reach_mesh._connection.current_task import current_stand_ins
from reach_mesh._connection.settings import ConnectOptions, read_settings
from reach_mesh._context.methods import AsyncSharing, Sharing
from reach_mesh._core import Core
from reach_mesh._diagnosis.methods import AsyncDiagnosing, Diagnosing
from reach_mesh._facade import Facade
from reach_mesh._monitoring.methods import AsyncMonitoring, Monitoring
from reach_mesh._notices.methods import AsyncNoticing, Noticing
from reach_mesh._operations.methods import AsyncOperating, Operating
from reach_mesh._planning.methods import AsyncPlanning, Planning
from reach_mesh._protocol.errors import invalid
from reach_mesh._questions.methods import Answering, AsyncAnswering
from reach_mesh._registry.methods import AsyncListing, Listing
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._runtime.loop import is_forked
from reach_mesh._together.methods import AsyncConferring, Conferring
from reach_mesh._tokens.methods import AsyncIdentifying, Identifying
from reach_mesh._tools.methods import AsyncTooling, Tooling
from reach_mesh._values.options import check_options, duration
from reach_mesh._values.time import Duration, seconds_of


class _Mesh(Facade):
    def __init__(self, url: str | Sequence[str] | None = None, **options: Unpack[ConnectOptions]) -> None:
        """`url` is a router's `host:port`, or several, tried in order. By default `REACH_URL`, or `127.0.0.1:8478`."""
        super().__init__(Core(read_settings(url, options)))

    @property
    def namespace(self) -> str:
        namespace = self._core.connection.namespace
        if not namespace:
            raise invalid("the namespace is the token's, and is not known until the mesh is connected; call connect()")
        return namespace

    def __repr__(self) -> str:
        connection = self._core.connection
        return f"{type(self).__name__}({','.join(connection.addresses)!r}, namespace={connection.namespace or None!r})"

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or sent to another process; make a new one there")

    async def _close(self, timeout: Duration | None) -> None:
        check_options("close", {"timeout": timeout}, {"timeout": duration()})
        await self._core.close(None if timeout is None else seconds_of(timeout))


class Mesh(
    _Mesh,
    Tasks,
    Tooling,
    Planning,
    Serving,
    Sharing,
    Noticing,
    Listing,
    Answering,
    Batching,
    Conferring,
    Operating,
    Configuring,
    Identifying,
    Auditing,
    Diagnosing,
    Monitoring,
):
    """A connection to one namespace of a mesh, whose methods block. Any number of threads may share it.

    It connects on entering `with`, or else at its first use, and afterwards moves between routers by itself. Every
    failure is a `ReachError`. Inside a handler it acts as that handler's task, so the tasks it starts are children.
    """

    def connect(self) -> Self:
        """Raises `UNAVAILABLE` if no router answers."""
        if not current_stand_ins():
            run_blocking(self._core.open)
        return self

    def close(self, timeout: Duration | None = None) -> None:
        """Drains its agents, within `timeout`. Whatever still waits then fails with `CANCELED`; its task goes on."""
        if not is_forked():
            run_blocking(lambda: self._close(timeout))

    def __enter__(self) -> Self:
        return self.connect()

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMesh(
    _Mesh,
    AsyncTasks,
    AsyncTooling,
    AsyncPlanning,
    AsyncServing,
    AsyncSharing,
    AsyncNoticing,
    AsyncListing,
    AsyncAnswering,
    AsyncBatching,
    AsyncConferring,
    AsyncOperating,
    AsyncConfiguring,
    AsyncIdentifying,
    AsyncAuditing,
    AsyncDiagnosing,
    AsyncMonitoring,
):
    """A connection to one namespace of a mesh, for asyncio. Any number of event loops may share it.

    It connects on entering `async with`, or else at its first use, and then moves between routers by itself. Every
    failure is a `ReachError`. Inside a handler it acts as that handler's task, so the tasks it starts are children.
    """

    async def connect(self) -> Self:
        """Raises `UNAVAILABLE` if no router answers."""
        if not current_stand_ins():
            await run_async(self._core.open)
        return self

    async def close(self, timeout: Duration | None = None) -> None:
        """Drains its agents, within `timeout`. Whatever still waits then fails with `CANCELED`; its task goes on."""
        if not is_forked():
            await run_async(lambda: self._close(timeout))

    async def __aenter__(self) -> Self:
        return await self.connect()

    async def __aexit__(self, *_: object) -> None:
        await self.close()
