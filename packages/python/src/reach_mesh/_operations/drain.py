import math
from dataclasses import dataclass
from typing import Literal

from reach_mesh._connection.connection import Connection
from reach_mesh._connection.in_handler import unless_aborted
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.names import quote
from reach_mesh._registry.instances import list_instances
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments
from reach_mesh._wire.operator_pb2 import DrainInstanceRequest, OperatorService
from reach_mesh._wire.registry_pb2 import INSTANCE_STATUS_GONE, Instance, InstanceFilter

_POLL = 0.25
_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class DrainOutcome:
    instance: str
    """The whole id."""
    agent: str
    status: Literal["draining", "gone"]


async def drain(core: Core, instance: str, *, wait: bool = False) -> DrainOutcome:
    """Has an instance, named by its id or the start of it, take no more work, finish what it has, and leave.

    With `wait`, it returns only once that has left, through any outage.
    """
    rules.name("the instance", instance)
    check_arguments("drain", locals(), {"wait": rules.flag})
    connection = core.connection
    found = _find(await list_instances(connection, InstanceFilter()), instance)
    gone = await unless_aborted(connection, _ask_to_leave(connection, found.id, wait))
    return DrainOutcome(found.id, found.card.name, "gone" if gone else "draining")


async def _ask_to_leave(connection: Connection, id: str, wait: bool) -> bool:
    request, patience = DrainInstanceRequest(instance_id=id), math.inf if wait else None
    while True:
        gone = (await connection.unary(OperatorService.drain_instance, request, patience=patience)).gone
        if gone or not wait:
            return gone
        await connection.pause(_POLL)


def _find(instances: list[Instance], prefix: str) -> Instance:
    # Those that have gone count too, or the same words, typed again, would drain another.
    begun = [it for it in instances if it.id == prefix] or [it for it in instances if it.id.startswith(prefix)]
    if len(begun) == 1:
        return begun[0]
    if begun:
        message = f"{len(begun)} instances have an id that begins with {quote(prefix)}"
        raise invalid(f"{message}: {_describe(begun)}; give more of it")
    namesakes = [it for it in instances if it.card.name == prefix and it.status != INSTANCE_STATUS_GONE]
    hint = f"that is an agent, so name one of {_describe(namesakes)}" if namesakes else 'see "reach agents"'
    raise ReachError("NOT_FOUND", f"no instance has an id that begins with {quote(prefix)}; {hint}")


def _describe(instances: list[Instance]) -> str:
    return ", ".join(it.id for it in instances[:_MAX_NAMED]) + (" and more" if len(instances) > _MAX_NAMED else "")
