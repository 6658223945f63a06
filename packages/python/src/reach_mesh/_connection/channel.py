import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

import grpc
from grpc.aio import AioRpcError

from reach_mesh._connection.status import error_of
from reach_mesh._connection.tls import ClientTls
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.loop import spawn
from reach_mesh._wire.pool import Method, Request, Response


class Principal(NamedTuple):
    """Who makes a call, as the client says. With a token, the router believes only the attempt, and checks that."""

    namespace: str
    identity: str
    task_id: str = ""
    """With `fence`, the attempt whose handler calls."""
    fence: str = ""


_KEYS = ("reach-namespace", "reach-identity", "reach-task", "reach-fence")
_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2_000),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    # Retries belong to the code that knows whether a repeat is safe; these two also cost time on every message.
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
]


class Channel:
    """A connection of its own to one router. Its calls raise gRPC's errors, which `error_of` explains."""

    def __init__(self, address: str, token: Callable[[], str] | None, tls: ClientTls | None) -> None:
        self.peer = f"the router at {address}"
        self._token = token
        self._tls = tls
        # With no scheme, a host that is named "unix" or "dns" would be taken for one.
        target = f"dns:///{address}"
        if tls is None:
            self._grpc = grpc.aio.insecure_channel(target, _OPTIONS)
        else:
            name = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
            self._grpc = grpc.aio.secure_channel(target, tls.credentials(), _OPTIONS + name)
        self._closing: asyncio.Task[None] | None = None

    def unary(
        self, method: Method[Request, Response], request: Request, principal: Principal, timeout: float
    ) -> "grpc.aio.UnaryUnaryCall[Request, Response]":
        start = self._grpc.unary_unary(method.path, method.serialize, method.parse)
        return start(request, metadata=self._metadata(principal), timeout=timeout)

    def stream(
        self, method: Method[Request, Response], request: Request, principal: Principal
    ) -> "grpc.aio.UnaryStreamCall[Request, Response]":
        start = self._grpc.unary_stream(method.path, method.serialize, method.parse)
        return start(request, metadata=self._metadata(principal))

    def duplex(
        self, method: Method[Request, Response], principal: Principal
    ) -> "grpc.aio.StreamStreamCall[Request, Response]":
        start = self._grpc.stream_stream(method.path, method.serialize, method.parse)
        return start(metadata=self._metadata(principal))

    def error_of(self, failure: AioRpcError) -> ReachError:
        return error_of(failure, self.peer, self._tls)

    def close(self) -> asyncio.Task[None]:
        """Its calls must have ended, or be cancelled."""
        self._closing = self._closing or spawn(self._grpc.close(None))
        return self._closing

    def _metadata(self, principal: Principal) -> tuple[tuple[str, str], ...]:
        pairs = tuple((key, quote(value, safe="")) for key, value in zip(_KEYS, principal, strict=True) if value)
        return (*pairs, ("authorization", f"Bearer {self._token()}")) if self._token else pairs
