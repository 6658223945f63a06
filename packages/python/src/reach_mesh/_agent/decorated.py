"""`@agent.capability` leaves a function as it is, so the schemas that it was given are kept here, for tests."""

import inspect
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

_given: WeakKeyDictionary[Any, list[dict[str, Any]]] = WeakKeyDictionary()


def note_schemas(handler: object, options: Mapping[str, Any]) -> None:
    schemas = {side: options[side] for side in ("input", "output") if options.get(side) is not None}
    if inspect.isfunction(handler) and schemas not in _given.setdefault(handler, []):
        _given[handler].append(schemas)


def schemas_given_to(handler: object) -> list[dict[str, Any]]:
    """The `input` and `output` of each decorator, once for all that agree."""
    return _given.get(handler, []) if inspect.isfunction(handler) else []
