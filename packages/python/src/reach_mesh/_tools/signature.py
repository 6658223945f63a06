"""A capability as a function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import quote
from reach_mesh._registry.capabilities import CapabilityInfo, JsonSchema
from reach_mesh._tools.name import tool_name
from reach_mesh._tools.wrapping import wrap_schema
from reach_mesh._values.json import JsonText, compact, read_json

_REFUSED_AT_TOP = {"oneOf", "anyOf", "allOf", "enum", "const", "not", "$ref"}
"""OpenAI and Anthropic refuse these at the top of a function's schema."""
_MAX_EXAMPLES = 3
_MAX_EXAMPLE_LENGTH = 300

Arguments = Mapping[str, Any] | str | None
"""What a model gives a function, as a dict or as JSON text."""


@dataclass(frozen=True, slots=True)
class Signature:
    name: str
    description: str
    parameters: dict[str, Any]
    wrapped: bool
    """Whether the input is the parameter `input`, and not the arguments themselves."""

    def input_from(self, args: Arguments) -> object:
        """JSON text that is the whole input keeps every digit."""
        what = f"the arguments of {quote(self.name)}"
        # Some models give no text at all to a function with no parameters.
        text = (args.strip() or "{}") if isinstance(args, str) else None
        value = {} if args is None else args
        if text is not None:
            try:
                value = read_json(text, "they")
            except ReachError as error:
                raise ReachError("INVALID_INPUT", f"{what} are not JSON ({error}); send one JSON object") from None
        if not isinstance(value, Mapping):
            advice = "send one JSON object that fits its parameters"
            raise ReachError("INVALID_INPUT", f"{what} are not an object; {advice}")
        if not self.wrapped:
            # Half a surrogate pair can travel only as an escape.
            return value if text is None else JsonText(text.encode(errors="backslashreplace").decode())
        if "input" not in value:
            raise ReachError("INVALID_INPUT", f'{what} lack "input"; send {{"input": ...}}')
        return value["input"]


def signature_of(capability: CapabilityInfo) -> Signature:
    schema = True if capability.input_schema is None else capability.input_schema
    direct = _as_parameters(schema)
    parameters = direct or wrap_schema("input", schema)
    return Signature(tool_name(capability.name), _describe(capability), parameters, wrapped=not direct)


def _as_parameters(schema: JsonSchema) -> dict[str, Any] | None:
    if schema is False:
        return None
    stated = {} if schema is True else schema
    if stated.keys() & _REFUSED_AT_TOP:
        return None
    if stated.keys() <= {"$schema", "title", "description"}:
        return {**stated, "type": "object", "properties": {}, "additionalProperties": True}
    is_object = stated["type"] == "object" if "type" in stated else "properties" in stated
    # OpenAI refuses an object with no "properties".
    return {**stated, "type": "object", "properties": stated.get("properties", {})} if is_object else None


def _describe(capability: CapabilityInfo) -> str:
    """With no schema, sample inputs are all that tells a model what to send."""
    examples = capability.examples if capability.input_schema is None else []
    written = [compact(example) for example in examples if isinstance(example, dict)]
    # The length is JavaScript's, so that both SDKs choose the same ones.
    samples = [json for json in written if len(json.encode("utf-16-le")) <= 2 * _MAX_EXAMPLE_LENGTH][:_MAX_EXAMPLES]
    description = capability.description or f'Calls the capability "{capability.name}".'
    return description + "".join(f"\nExample arguments: {json}" for json in samples)
