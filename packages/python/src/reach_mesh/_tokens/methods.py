"""`mesh.tokens` and `mesh.whoami`, for both sides."""

from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._tokens import calls


class Tokens(Facade):
    """Each needs the right `admin tokens`."""

    create = blocking(calls.create)
    list = blocking(calls.list_tokens)
    revoke = blocking(calls.revoke)
    rotate = blocking(calls.rotate)


class AsyncTokens(Facade):
    """Each needs the right `admin tokens`."""

    create = awaitable(calls.create)
    list = awaitable(calls.list_tokens)
    revoke = awaitable(calls.revoke)
    rotate = awaitable(calls.rotate)


class Identifying(Facade):
    whoami = blocking(calls.whoami)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._core)


class AsyncIdentifying(Facade):
    whoami = awaitable(calls.whoami)

    @property
    def tokens(self) -> AsyncTokens:
        return AsyncTokens(self._core)
