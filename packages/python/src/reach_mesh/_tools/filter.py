"""Which of the capabilities that a caller may call are meant, for `tools` and `find`."""

from collections.abc import Sequence
from typing import TypedDict

from reach_mesh._connection.connection import Connection
from reach_mesh._connection.current_task import current_notice
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import listed
from reach_mesh._wire.catalog_pb2 import CallableFilter


class CapabilityFilter(TypedDict, total=False):
    only: str | Sequence[str] | None
    """Patterns such as `order.*`, of which a capability must match one."""
    except_: str | Sequence[str] | None
    """Patterns of which it must match none."""
    offline: bool | None
    """Also those that no instance has offered for a lease (15 s)."""


FILTER_RULES: rules.Rules = {
    "only": rules.one_or_more(rules.name),
    "except_": rules.one_or_more(rules.name),
    "offline": rules.flag,
}


def filter_message(connection: Connection, given: CapabilityFilter) -> CallableFilter | None:
    """`None` if nothing can match: on the wire no pattern means every name, and here an empty list must not."""
    only = given.get("only")
    if only is not None and not only:
        return None
    message = CallableFilter(only=listed(only), offline=bool(given.get("offline")))
    getattr(message, "except").extend(listed(given.get("except_")))
    notice = current_notice(connection.namespace)
    if notice and notice.in_chain:
        message.origin.notice_id = notice.id
    elif connection.script_task_id:
        message.origin.task_id = connection.script_task_id
    return message
