from collections.abc import Callable

from reach_mesh._agent.host import Host
from reach_mesh._connection.connection import Connection
from reach_mesh._notices.notice import BROADCAST_TOPIC, Notice
from reach_mesh._notices.recipient import NoticeHandler, Recipient
from reach_mesh._notices.subscription import LiveSubscription
from reach_mesh._protocol.errors import ReachError


def broadcasts_for(
    connection: Connection, host: Host, handler: NoticeHandler, report: Callable[[ReachError], None]
) -> LiveSubscription:
    """For an agent's `on_broadcast`. The agent opens and closes it."""

    def on_error(error: BaseException, notice: Notice | None) -> None:
        if not isinstance(error, ReachError):
            error = ReachError("HANDLER_FAILED", f"on_broadcast raised {error!r}", cause=error)
        report(error)

    return LiveSubscription(connection, BROADCAST_TOPIC, Recipient(host, handler, on_error), None, 1, lambda _: None)
