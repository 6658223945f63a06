"""A handler or a stand-in, with the schemas and the checks that it would have on a mesh."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from reach_mesh._agent.card import build_capability
from reach_mesh._agent.decorated import schemas_given_to
from reach_mesh._agent.run import Contract, Routine
from reach_mesh._agent.schema import Side
from reach_mesh._agent.unopened_check import UnopenedCheck
from reach_mesh._protocol.errors import invalid
from reach_mesh._registry.capabilities import CapabilityInfo, to_capability_info
from reach_mesh._values.json import JsonText


class Rehearsed(NamedTuple):
    info: CapabilityInfo
    routine: Routine


def rehearsed(name: str, given: Any) -> Rehearsed:
    message, routine = build_capability(name, _with_schemas(given))
    input = _checked_as_by_router("input", routine.input, message.input_schema_json)
    output = _checked_as_by_router("output", routine.output, message.output_schema_json)
    return Rehearsed(to_capability_info(message), replace(routine, input=input, output=output))


def _with_schemas(given: Any) -> Any:
    offers = [] if isinstance(given, Mapping) else schemas_given_to(given)
    if len(offers) > 1:
        advice = 'give run_handler the one that you mean, as agent.capabilities["NAME"]'
        raise invalid(f"{given.__name__} is offered as several capabilities with different schemas; {advice}")
    return {**offers[0], "handler": given} if offers else given


def _checked_as_by_router(side: Side, contract: Contract, schema_json: str) -> Contract:
    """A router applies a type's JSON Schema, which refuses some values that Pydantic would convert."""
    return (
        contract if contract.unopened or not schema_json else Contract(contract.shape, _RouterCheck(side, schema_json))
    )


class _RouterCheck(UnopenedCheck):
    def __call__(self, value: JsonText) -> None:
        # A router does not open a payload that holds bytes.
        if not value.attachments:
            super().__call__(value)
