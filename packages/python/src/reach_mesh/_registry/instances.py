import json
import math
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from reach_mesh._connection.connection import Connection
from reach_mesh._connection.in_handler import until_aborted
from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._registry.capabilities import CapabilityInfo, to_capability_info
from reach_mesh._values import options as rules
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.presence import number_if_set
from reach_mesh._values.time import time_of
from reach_mesh._wire import registry_pb2 as wire
from reach_mesh._wire.registry_pb2 import RegistryService

InstanceStatus = Literal["idle", "busy", "draining", "gone"]

_statuses: "EnumNames[InstanceStatus, wire.InstanceStatus.ValueType]" = EnumNames(wire.InstanceStatus)


@dataclass(frozen=True, slots=True)
class Vitals:
    """What an instance's process uses, each as a share of what it may use, from 0 to 1."""

    cpu: float
    memory: float


@dataclass(frozen=True, slots=True, kw_only=True)
class InstanceInfo:
    """One running process of an agent, with its card."""

    id: str
    """What a task's `instance` option takes."""
    name: str
    """The agent's."""
    version: str
    description: str
    tags: list[str]
    concurrency: int
    confidence: float | None
    metadata: dict[str, Any]
    capabilities: list[CapabilityInfo]
    status: InstanceStatus
    active: int
    """Slots in use, as last reported."""
    vitals: Vitals | None
    """As last reported."""
    host: str
    pid: int
    router_id: str
    attached_at: datetime
    last_seen_at: datetime


class AgentFilter(TypedDict, total=False):
    """All that is given must match."""

    name: str | None
    capability: str | None
    tags: Collection[str] | None
    """All of them."""
    status: InstanceStatus | Collection[InstanceStatus] | None
    """Any of them."""


_RULES = {
    "name": rules.name,
    "capability": rules.name,
    "tags": rules.tags,
    "status": rules.one_or_more(rules.one_of(_statuses.names)),
}


async def agents(core: Core, **filter: Unpack[AgentFilter]) -> list[InstanceInfo]:
    """The instances that are live or have recently gone, by agent name."""
    return [_to_info(it) for it in await list_instances(core.connection, _to_filter("agents", filter))]


async def list_instances(connection: Connection, wanted: wire.InstanceFilter) -> list[wire.Instance]:
    listing = pages(connection, RegistryService.list_instances, wire.ListInstancesRequest(filter=wanted))
    return [instance async for page in listing for instance in page.instances]


async def watch_agents(core: Core, **filter: Unpack[AgentFilter]) -> AsyncGenerator[InstanceInfo, None]:
    """Yields the matching instances, then each again whenever it changes. After a break it yields them all again."""
    connection, request = core.connection, wire.WatchInstancesRequest(filter=_to_filter("watch_agents", filter))
    endless = connection.stream(RegistryService.watch_instances, lambda: request, patience=math.inf)
    async with aclosing(until_aborted(connection, endless)) as frames:
        async for frame in frames:
            for instance in frame.instances:
                yield _to_info(instance)


def _to_filter(owner: str, given: AgentFilter) -> wire.InstanceFilter:
    rules.check_options(owner, given, _RULES)
    return wire.InstanceFilter(
        agent=given.get("name") or "",
        capability=given.get("capability") or "",
        tags=given.get("tags"),
        statuses=_statuses.numbers_of(given.get("status")),
    )


def _to_info(instance: wire.Instance) -> InstanceInfo:
    card = instance.card
    return InstanceInfo(
        id=instance.id,
        name=card.name,
        version=card.version,
        description=card.description,
        tags=list(card.tags),
        concurrency=card.concurrency,
        confidence=number_if_set(card, "confidence"),
        metadata=json.loads(card.metadata_json or "{}"),
        capabilities=[to_capability_info(capability) for capability in card.capabilities],
        status=_statuses.name_of(instance.status),
        active=instance.active,
        vitals=Vitals(instance.vitals.cpu, instance.vitals.memory) if instance.HasField("vitals") else None,
        host=instance.host,
        pid=instance.pid,
        router_id=instance.router_id,
        attached_at=time_of(instance.attached_at_ms),
        last_seen_at=time_of(instance.last_seen_at_ms),
    )
