from collections.abc import Callable

from reach_mesh._connection.connection import Connection, Principal
from reach_mesh._connection.current_task import refuse_under_test
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.streams import Stream
from reach_mesh._wire.pool import Method, Request, Response

_PATIENCE = 30.0
"""Long enough for a hub to restart, since starting over can cost far more."""


class Hub:
    """The hub as a transfer calls it. A transfer blocks a thread of the user's, so no file holds up the SDK's loop."""

    def __init__(self, core: Core, principal_of: Callable[[Connection], Principal]) -> None:
        refuse_under_test()
        self.given_up = False
        """Set from another thread, it fails the next call."""
        self._core = core
        self._principal_of = principal_of

    def call(self, method: Method[Request, Response], request: Request) -> Response:
        self.raise_if_given_up()
        return self._call(method, request, _PATIENCE)

    def call_if_there(self, method: Method[Request, Response], request: Request) -> None:
        """For tidying up, which may fail."""
        try:
            self._call(method, request, 0)
        except ReachError:
            pass

    def stream(self, method: Method[Request, Response], request: Request) -> Stream[Response]:
        """After a break it is opened with the request as it is by then."""
        connection, principal_of = self._core.connection, self._principal_of
        return Stream(
            self._core,
            lambda: connection.stream(method, lambda: request, principal=principal_of(connection), patience=_PATIENCE),
        )

    def raise_if_given_up(self) -> None:
        if self.given_up:
            raise ReachError("CANCELED", "the transfer was cancelled")

    def _call(self, method: Method[Request, Response], request: Request, patience: float) -> Response:
        connection = self._core.connection
        return self._core.run_blocking(
            lambda: connection.unary(method, request, principal=self._principal_of(connection), patience=patience)
        )
