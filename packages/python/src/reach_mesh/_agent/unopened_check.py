"""Routers do not open a payload that names blobs, so the agent applies a plain JSON Schema to it in their stead."""

import json
from functools import cached_property
from typing import Any

from reach_mesh._agent.schema import Side, path_of
from reach_mesh._protocol.errors import Malformed, ReachError
from reach_mesh._values.attachments import attach
from reach_mesh._values.json import JsonText, compact, read_json

_MAX_RULE_SHOWN = 200


class UnopenedCheck:
    def __init__(self, side: Side, schema_json: str) -> None:
        self._side = side
        self._schema_json = schema_json

    def __call__(self, value: JsonText) -> None:
        """Raises if the value does not fit. To the schema, bytes are a string."""
        from jsonschema.exceptions import best_match

        what = f"the {self._side}"
        malformed: Malformed = "INVALID_INPUT" if self._side == "input" else "INVALID_OUTPUT"
        as_strings = [(pointer, "") for pointer, _ in value.attachments]
        whole = attach(what, read_json(value.text, what, malformed), as_strings, malformed)
        try:
            first = next(self._validator.iter_errors(whole), None)
        except Exception as error:
            raise ReachError(malformed, f"{what} cannot be checked, since its schema fails on it: {error}") from error
        if first is not None:
            raise ReachError(malformed, f"{what} does not fit its schema: {self._describe(best_match([first]))}")

    @cached_property
    def _validator(self) -> Any:
        """It is made when it is first needed, which for most agents is never."""
        import jsonschema
        from referencing import Registry

        schema = json.loads(self._schema_json)
        # The dialect's address has many spellings, so it only chooses the class.
        address = str(schema.pop("$schema", "")) if isinstance(schema, dict) else ""
        dialect: Any = jsonschema.Draft202012Validator
        if "2019-09" in address:
            dialect = jsonschema.Draft201909Validator
        elif "draft-0" in address:
            dialect = jsonschema.Draft7Validator
        # With a registry of its own, it fetches no `$ref` from the network.
        return dialect(schema, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def _describe(self, error: Any) -> str:
        """The library's own message would hold the value, which here is large."""
        path = path_of(self._side, error.absolute_path)
        if error.validator == "required":
            missing = next(key for key in error.validator_value if key not in error.instance)
            return f"{path}.{missing} is required"
        if error.validator in ("additionalProperties", "unevaluatedProperties"):
            return f"{path}: {error.message[:_MAX_RULE_SHOWN]}"
        rule = compact({error.validator: error.validator_value} if error.validator else False)
        return f"{path} must fit {rule[:_MAX_RULE_SHOWN]}"
