"""Schemas as users give them: a JSON Schema, which routers check, or a type, which Pydantic also applies here."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from reach_mesh._agent.typed_dicts import for_pydantic
from reach_mesh._payloads.receive import Role, show_payload
from reach_mesh._protocol.errors import Malformed, ReachError, invalid
from reach_mesh._values.json import JsonText
from reach_mesh._values.plain import holds_bytes, jsonable_but_for_bytes

Side = Literal["input", "output"]

Schema = Any
"""A JSON Schema as a dict, or a type that Pydantic knows: a model, a dataclass, a `TypedDict`, `list[int]`."""

_LEADING_KEYWORD = re.compile(
    r"\$.*|type|properties|required|items|enum|const|(any|one|all)Of|not|if|pattern|description"
)
"""One of these stands at the top of any JSON Schema that is written in earnest."""
_MAX_FAULTS_SHOWN = 5
_MAX_SHAPES_KEPT = 256
_shapes: dict[type, "Shape"] = {}


def is_json_schema(schema: object) -> bool:
    return isinstance(schema, Mapping | bool)


def checked_json_schema(what: str, schema: Any) -> object:
    """JSON Schema ignores what it does not know, so a mere list of fields would register and then check nothing."""
    if isinstance(schema, bool) or not schema:
        return schema
    has_types = any(isinstance(value, type) for value in schema.values())
    if has_types or not any(_LEADING_KEYWORD.fullmatch(str(keyword)) for keyword in schema):
        advice = 'use a Pydantic model, or give it a "type", as in {"type": "object", "properties": {...}}'
        raise invalid(f"{what} looks like a list of fields, not a schema; {advice}")
    return schema


class Shape:
    """A type, with its defaults and validators. Those are the user's code, which must not run on the SDK's loop."""

    def __init__(self, what: str, annotation: Any) -> None:
        # Pydantic is slow to import, and an agent with no types never needs it.
        from pydantic import TypeAdapter

        self._what = what
        if isinstance(annotation, str):
            raise invalid(f"{what} is a string; pass the type itself, or a JSON Schema as a dict")
        try:
            given = isinstance(annotation, TypeAdapter)
            self._adapter: TypeAdapter[Any] = annotation if given else TypeAdapter(for_pydantic(annotation))
        except Exception as error:
            raise self._unusable(error) from error

    def json_schema(self, side: Side) -> dict[str, Any]:
        """Of the values that travel, which is before an input's conversions and after an output's."""
        from reach_mesh._agent.card_schema import CardSchema

        mode: Any = "validation" if side == "input" else "serialization"
        try:
            return self._adapter.json_schema(mode=mode, schema_generator=CardSchema)
        except Exception as error:
            raise self._unusable(error) from error

    def read(self, given: JsonText, root: str = "input", malformed: Malformed = "INVALID_INPUT") -> Any:
        try:
            if not given.attachments:
                return self._adapter.validate_json(given.text)
            # Strict types are lenient with JSON, which has no dates or tuples, and this is JSON but for its bytes.
            return self._adapter.validate_python(show_payload(Role(f"the {root}", malformed), given), strict=False)
        except ValueError as error:
            raise _misfit(error, root, malformed) from None

    def write(self, output: object, root: str = "output", malformed: Malformed = "INVALID_OUTPUT") -> object:
        """Gives plain data, with the fields of this type alone where the output is of a subclass."""
        try:
            value = self._adapter.validate_python(output)
            if holds_bytes(value):
                return jsonable_but_for_bytes(self._adapter.dump_python(value, by_alias=True))
            return self._adapter.dump_python(value, mode="json", by_alias=True)
        except ValueError as error:
            raise _misfit(error, root, malformed) from None

    def _unusable(self, error: Exception) -> ReachError:
        cause = str(error).partition("\n")[0].partition(" Set `arbitrary_types_allowed")[0].rstrip(".")
        return invalid(f"{self._what} cannot be made of this type ({cause}); use one that Pydantic knows, or Any")


def shape_of(what: str, annotation: Any) -> Shape:
    """For a type that is given anew at each use. Making a shape takes far longer than applying it."""
    if is_json_schema(annotation):
        raise invalid(f"{what} must be a type, such as a Pydantic model, not a JSON Schema")
    if not isinstance(annotation, type):
        return Shape(what, annotation)
    shape = _shapes.get(annotation)
    if shape is None:
        if len(_shapes) >= _MAX_SHAPES_KEPT:
            _shapes.clear()
        shape = _shapes[annotation] = Shape(what, annotation)
    return shape


def _misfit(error: ValueError, root: str, malformed: Malformed) -> ReachError:
    from pydantic import ValidationError

    if not isinstance(error, ValidationError):
        return ReachError(malformed, f"the {root} is not JSON: {error}")
    # Pydantic's own message would show the values, which may be secret.
    faults = (f"{path_of(root, fault['loc'])}: {fault['msg']}" for fault in error.errors()[:_MAX_FAULTS_SHOWN])
    return ReachError(malformed, f"the {root} does not fit its schema: {'; '.join(faults)}")


def path_of(root: str, steps: Any) -> str:
    return root + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
