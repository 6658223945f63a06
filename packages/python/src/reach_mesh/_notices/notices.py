import asyncio

from reach_mesh._connection.connection import closed_error
from reach_mesh._core import Core
from reach_mesh._notices.outbox import Outbox
from reach_mesh._notices.recipient import Recipient
from reach_mesh._notices.subscription import LiveSubscription


class Notices:
    """The notices of one connection. It is for `core.part`."""

    def __init__(self, core: Core) -> None:
        self.outbox = Outbox(core.connection)
        self._core = core
        self._subscriptions: set[LiveSubscription] = set()
        core.members.add(self)

    @property
    def is_handling(self) -> bool:
        return any(subscription.is_handling for subscription in self._subscriptions)

    async def subscribe(
        self, pattern: str, recipient: Recipient, group: str | None = None, concurrency: int = 1
    ) -> LiveSubscription:
        if self._core.closing:
            raise closed_error()
        live = LiveSubscription(
            self._core.connection, pattern, recipient, group, concurrency, self._subscriptions.discard
        )
        self._subscriptions.add(live)
        await live.open()
        return live

    async def close(self, timeout: float | None) -> None:
        await asyncio.gather(*(subscription.close() for subscription in list(self._subscriptions)))
        await self.outbox.flushed()
