"""A function takes an object, and a capability takes any JSON. This puts a schema inside an object's."""

import re
from typing import Any

from reach_mesh._registry.capabilities import JsonSchema

_DATA_KEYWORDS = {"const", "enum", "default", "examples"}
"""Their values are data, in which "$ref" is only a word."""
_MAP_KEYWORDS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
"""Their values' keys are users' names, in which "default" is only a word."""
_MOVES = re.compile(r"#(/(?!\$defs/|definitions/)|\Z)")


def wrap_schema(key: str, schema: JsonSchema) -> dict[str, Any]:
    """The schema of an object whose one property, `key`, fits `schema`. References still lead where they did."""
    if isinstance(schema, bool):
        schema = {} if schema else {"not": {}}
    # Model APIs look for definitions at the top only.
    lifted = ["$schema"] if _starts_resource(schema) else ["$schema", "$defs", "definitions"]
    inner = dict(_rebase(schema, f"#/properties/{key}"))
    top = {keyword: inner.pop(keyword) for keyword in lifted if keyword in inner}
    return {"type": "object", "properties": {key: inner}, "required": [key], "additionalProperties": False, **top}


def _starts_resource(schema: dict[str, Any]) -> bool:
    """References inside it are relative to it, wherever it stands."""
    id = schema.get("$id")
    return isinstance(id, str) and not id.startswith("#")


def _rebase(node: Any, root: str) -> Any:
    if isinstance(node, list):
        return [_rebase(item, root) for item in node]
    if not isinstance(node, dict) or _starts_resource(node):
        return node
    return {keyword: _rebase_keyword(keyword, value, root) for keyword, value in node.items()}


def _rebase_keyword(keyword: str, value: Any, root: str) -> Any:
    if keyword == "$ref" and isinstance(value, str):
        return root + value[1:] if _MOVES.match(value) else value
    if keyword in _DATA_KEYWORDS:
        return value
    if keyword in _MAP_KEYWORDS and isinstance(value, dict):
        return {name: _rebase(member, root) for name, member in value.items()}
    return _rebase(value, root)
