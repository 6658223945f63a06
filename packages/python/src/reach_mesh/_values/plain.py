"""What stands in JSON for an object that is not JSON itself."""

import dataclasses
import inspect
import sys
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from reach_mesh._values.file import File

BYTES = (bytes, bytearray, memoryview, File)


def plain(value: Any) -> object:
    """One level of it. Raises `TypeError`, with advice, if nothing can stand for it."""
    if _is_model(value):
        return _dump(value)
    if _is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"is of type {type(value).__name__}; {_advice_for(value)}")


def _advice_for(value: object) -> str:
    if inspect.isawaitable(value):
        return "await it"
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        return "make a list of it, or in a handler send its pieces with task.emit"
    if isinstance(value, set | frozenset):
        return "make a sorted list of it"
    if hasattr(value, "tolist"):
        return "send what its tolist() gives"
    return "send plain data, a dataclass or a Pydantic model"


def _is_model(value: object) -> bool:
    # A program that has not imported Pydantic has no models, and need not wait for that import.
    module = sys.modules.get("pydantic.main")
    return isinstance(value, getattr(module, "BaseModel", ()))


def _is_dataclass(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _dump(model: Any) -> object:
    """By its aliases, as its schema names the fields. Pydantic's JSON mode would take bytes for text."""
    if not holds_bytes(model):
        return model.model_dump(mode="json", by_alias=True)
    return jsonable_but_for_bytes(model.model_dump(by_alias=True))


def holds_bytes(whole: object) -> bool:
    """It looks into each object once, since a model may refer back to its holder by a field that is not dumped."""
    pending: list[Any] = [whole]
    seen: set[int] = set()
    while pending:
        value = pending.pop()
        if value is None or isinstance(value, str | int | float) or id(value) in seen:
            continue
        if isinstance(value, BYTES):
            return True
        seen.add(id(value))
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list | tuple | set | frozenset):
            pending += value
        elif _is_model(value):
            pending += (member for _, member in value)
        elif _is_dataclass(value):
            pending += (getattr(value, field.name) for field in dataclasses.fields(value))
    return False


def jsonable_but_for_bytes(value: object, ancestors: tuple[int, ...] = ()) -> object:
    """Raises `ValueError` for a cycle, which Pydantic leaves in what it dumps as Python."""
    from pydantic_core import to_jsonable_python

    if not isinstance(value, dict | list | tuple | set | frozenset):
        return value if isinstance(value, BYTES) else to_jsonable_python(value)
    if id(value) in ancestors:
        raise ValueError("it holds itself; send data with no cycle")
    within = (*ancestors, id(value))
    if isinstance(value, dict):
        return {to_jsonable_python(key): jsonable_but_for_bytes(member, within) for key, member in value.items()}
    return [jsonable_but_for_bytes(member, within) for member in value]
