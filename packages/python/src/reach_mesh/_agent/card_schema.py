"""A type as a card's JSON Schema.

Routers check that before the agent's Pydantic sees a value, so its rules must not refuse what the type's own accept.
"""

import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

_ANNOTATIONS = ("title", "description", "default", "examples", "writeOnly", "x-sensitive")
_TEXT_RULES = ("pattern", "minLength", "maxLength")
_TEXT_CHANGES = ("strip_whitespace", "to_lower", "to_upper")

# The standard's formats want a time zone, whole seconds and ASCII. These say the same, without that.
_LOOSER_FORMATS = {
    "date-time": "iso-date-time",
    "time": "iso-time",
    "duration": "iso-duration",
    "uri": "iri",
    "email": "idn-email",
    "regex": "python-regex",
}

# Classes that are Unicode here and ASCII in JavaScript, and syntax that it does not have.
_NOT_PORTABLE = re.compile(r"\\[wWdDbBAZzpPxU]|\(\?[^:=!<]|\[:|&&|[*+?}]\+")


class CardSchema(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        described = super().generate_inner(schema)
        form = described.get("format")
        if form == "password":
            # It checks nothing, but has the audit log hide the field.
            described["x-sensitive"] = True
        elif isinstance(form, str) and schema.get("tz_constraint") != "aware":
            described["format"] = _LOOSER_FORMATS.get(form, form)
        # A router divides in binary, where 0.07 is no multiple of 0.01.
        if isinstance(described.get("multipleOf"), float) and not described["multipleOf"].is_integer():
            del described["multipleOf"]
        pattern = described.get("pattern")
        if isinstance(pattern, str) and _NOT_PORTABLE.search(pattern):
            del described["pattern"]
        return described

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        described = super().str_schema(schema)
        if any(schema.get(change) or getattr(self._config, f"str_{change}") for change in _TEXT_CHANGES):
            return {keyword: rule for keyword, rule in described.items() if keyword not in _TEXT_RULES}
        if getattr(schema.get("pattern"), "flags", 0) & ~re.UNICODE:
            described.pop("pattern", None)
        return described

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        return self._open(schema, super().function_before_schema(schema))

    def function_wrap_schema(self, schema: core_schema.WrapValidatorFunctionSchema) -> JsonSchemaValue:
        return self._open(schema, super().function_wrap_schema(schema))

    def _open(self, schema: Any, described: JsonSchemaValue) -> JsonSchemaValue:
        """A field's own validator that runs first may take anything. A model's leaves its fields on the card."""
        function = schema["function"]["function"]
        is_pydantics = str(getattr(getattr(function, "func", function), "__module__", "")).startswith("pydantic")
        is_models = schema["schema"]["type"] in ("model", "model-fields", "dataclass", "dataclass-args")
        if self.mode != "validation" or is_pydantics or is_models or "json_schema_input_schema" in schema:
            return described
        return {keyword: described[keyword] for keyword in _ANNOTATIONS if keyword in described}
