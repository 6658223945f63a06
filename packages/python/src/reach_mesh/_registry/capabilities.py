import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.presence import number_if_set
from reach_mesh._values.time import time_of
from reach_mesh._wire import registry_pb2 as wire
from reach_mesh._wire.registry_pb2 import RegistryService

JsonSchema = dict[str, Any] | bool


@dataclass(frozen=True, slots=True, kw_only=True)
class CapabilityClaims:
    """All that a card says of a capability, but for its name."""

    version: str
    description: str
    examples: list[Any]
    input_schema: JsonSchema | None
    output_schema: JsonSchema | None
    idempotent: bool
    confidence: float | None
    """From 0 to 1, as the agent claims."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CapabilityInfo(CapabilityClaims):
    """A capability as a card states it."""

    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CapabilityOffering(CapabilityInfo):
    """One version of a capability, as one agent offers it."""

    agent: str
    agent_version: str
    live_instances: int
    last_seen_at: datetime


def to_capability_info(capability: wire.Capability) -> CapabilityInfo:
    return CapabilityInfo(**claims_of(capability), name=capability.name)


def claims_of(capability: wire.Capability) -> dict[str, Any]:
    return {
        "version": capability.version,
        "description": capability.description,
        "examples": [json.loads(example) for example in capability.examples_json],
        "input_schema": json.loads(capability.input_schema_json or "null"),
        "output_schema": json.loads(capability.output_schema_json or "null"),
        "idempotent": capability.idempotent,
        "confidence": number_if_set(capability, "confidence"),
    }


async def capabilities(core: Core, name: str | None = None) -> list[CapabilityOffering]:
    """Every capability that was registered and not forgotten, by name and then newest version first."""
    if name is not None:
        rules.name("the capability", name)
    request = wire.ListCapabilitiesRequest(name=name or "")
    return [
        CapabilityOffering(
            **claims_of(offering.capability),
            name=offering.capability.name,
            agent=offering.agent,
            agent_version=offering.agent_version,
            live_instances=offering.live_instances,
            last_seen_at=time_of(offering.last_seen_at_ms),
        )
        async for page in pages(core.connection, RegistryService.list_capabilities, request)
        for offering in page.offerings
    ]


async def forget_capability(core: Core, name: str, version: str | None = None) -> list[str]:
    """Makes a capability that no live instance offers unknown again. It gives the versions that it forgot."""
    rules.name("the capability", name)
    if version is not None:
        rules.name("the version", version)
    request = wire.ForgetCapabilityRequest(name=name, version=version or "")
    return list((await core.connection.unary(RegistryService.forget_capability, request)).versions)
