"""From an agent's options to its card, and to what runs each capability. It is for the user's thread."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reach_mesh._agent.definition import CAPABILITY_RULES, CapabilityDefinition, CardOptions, Handler
from reach_mesh._agent.run import Contract, Routine
from reach_mesh._agent.schema import Shape, Side, checked_json_schema, is_json_schema
from reach_mesh._agent.signature import HandlerSignature
from reach_mesh._agent.unopened_check import UnopenedCheck
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import FRAME_BYTES
from reach_mesh._protocol.names import cut_text, quote
from reach_mesh._values import options as rules
from reach_mesh._values.json import write_json
from reach_mesh._wire.registry_pb2 import AgentCard, Capability

_DEFAULT_CONCURRENCY = 10
"""The registry's, for a card that gives none."""
_WAYS_TO_RUN_AN_AGENT = ("invoke", "compile", "kickoff", "run_stream")
"""Of LangChain, LangGraph, CrewAI and AutoGen."""


@dataclass(frozen=True, slots=True)
class Card:
    message: AgentCard
    routines: Mapping[str, Routine]

    @property
    def concurrency(self) -> int:
        return self.message.concurrency or _DEFAULT_CONCURRENCY


@dataclass(frozen=True, slots=True)
class CardChange:
    """Some parts of a card, checked and ready to be laid over the others."""

    fields: Mapping[str, Any]
    routines: Mapping[str, Routine] | None

    def over(self, card: Card) -> Card:
        kept = {field.name: value for field, value in card.message.ListFields()}
        message = AgentCard(**{**kept, **self.fields})
        if (size := message.ByteSize()) > FRAME_BYTES:
            advice = "shorten its schemas and examples, or offer fewer capabilities"
            raise ReachError("TOO_LARGE", f"the agent's card is {size} bytes, and the limit is {FRAME_BYTES}; {advice}")
        return Card(message, card.routines if self.routines is None else self.routines)


def build_card(agent: str, options: CardOptions) -> Card:
    return change_of(options).over(Card(AgentCard(name=agent), {}))


def change_of(options: CardOptions) -> CardChange:
    """The options must have passed `CARD_RULES`."""
    fields: dict[str, Any] = {part: options.get(part) for part in ("version", "concurrency", "confidence")}
    if (description := options.get("description")) is not None:
        fields["description"] = _sendable(description)
    if (tags := options.get("tags")) is not None:
        fields["tags"] = list(tags)
    if (metadata := options.get("metadata")) is not None:
        fields["metadata_json"] = _json("the agent's metadata", metadata)
    routines = None
    if (capabilities := options.get("capabilities")) is not None:
        built = {name: build_capability(name, given) for name, given in capabilities.items()}
        fields["capabilities"] = [message for message, _ in built.values()]
        routines = {name: routine for name, (_, routine) in built.items()}
    return CardChange({part: value for part, value in fields.items() if value is not None}, routines)


def define(name: str, given: Handler | CapabilityDefinition) -> CapabilityDefinition:
    """Checks all but its schemas, which may name types that are yet to be defined."""
    rules.name("a capability's name", name)
    owner = f"capability {quote(name)}"
    definition: Any = dict(given) if isinstance(given, Mapping) else {"handler": given}
    if not callable(handler := definition.get("handler")):
        message = rules.mistyped(f"the handler of {owner}", handler, "a function").message
        is_agent = any(hasattr(handler, method) for method in _WAYS_TO_RUN_AN_AGENT)
        raise invalid(f"{message}; serve a framework's agent with its adapter's as_capability" if is_agent else message)
    rules.check_options(owner, definition, CAPABILITY_RULES)
    checked: CapabilityDefinition = definition
    return checked


def build_capability(name: str, given: Handler | CapabilityDefinition) -> tuple[Capability, Routine]:
    definition = define(name, given)
    owner = f"capability {quote(name)}"
    signature = HandlerSignature(owner, definition["handler"])
    input_json, input = _contract("input", owner, definition.get("input"), signature)
    output_json, output = _contract("output", owner, definition.get("output"), signature)
    description = definition.get("description")
    message = Capability(
        name=name,
        version=definition.get("version") or "",
        description=_sendable((signature.description or "") if description is None else description),
        examples_json=[_json(f"an example of {owner}", example) for example in definition.get("examples") or ()],
        input_schema_json=input_json,
        output_schema_json=output_json,
        idempotent=bool(definition.get("idempotent")),
        confidence=definition.get("confidence"),
    )
    handler = definition["handler"]
    return message, Routine(handler, signature.arity, signature.is_async, signature.takes_async_task, input, output)


def _contract(side: Side, owner: str, given: Any, signature: HandlerSignature) -> tuple[str, Contract]:
    what = f"the {side} schema of {owner}"
    explicit = is_json_schema(given)
    annotation = signature.annotation(side) if explicit or given is None else given
    shape = None if annotation is Any else Shape(what, annotation)
    if explicit:
        schema_json = _json(what, checked_json_schema(what, given))
        return schema_json, Contract(shape, UnopenedCheck(side, schema_json))
    return _json(what, shape.json_schema(side)) if shape else "", Contract(shape, None)


def _json(what: str, value: object) -> str:
    return write_json(what, value, FRAME_BYTES, "INVALID_ARGUMENT")


def _sendable(text: str) -> str:
    return cut_text(text, 4 * len(text))
