"""Files and other bytes within a value. They travel beside its JSON, which has `null` in their places."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from reach_mesh._protocol.errors import Malformed, ReachError
from reach_mesh._protocol.limits import MAX_JSON_DEPTH
from reach_mesh._protocol.names import quote
from reach_mesh._values.file import File
from reach_mesh._values.plain import BYTES, plain


class Attached(NamedTuple):
    pointer: str
    """A JSON Pointer; empty for the whole value."""
    value: bytes | File

    @property
    def data(self) -> bytes:
        return self.value.data if isinstance(self.value, File) else self.value


def pointer_to(parent: str, key: object) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"


def nests_too_deep(what: str) -> ReachError:
    return ReachError("TOO_LARGE", f"{what} nests deeper than the limit of {MAX_JSON_DEPTH} levels; flatten it")


def detach(what: str, whole: object, malformed: Malformed) -> tuple[object, list[Attached]]:
    """Gives the value as plain data with `None` for each of its bytes, and those. It names the place of any fault."""
    found: list[Attached] = []
    path: list[object] = []
    ancestors: list[int] = []

    def here() -> str:
        return "".join(pointer_to("", key) for key in path)

    def refuse(fault: str) -> ReachError:
        return ReachError(malformed, f"{what} is not JSON: {f'the value at {quote(here())}' if path else 'it'} {fault}")

    def text_of(key: object) -> str:
        if isinstance(key, str):
            return str.__str__(key)
        if key is None or isinstance(key, int) or (isinstance(key, float) and math.isfinite(key)):
            return json.dumps(key)
        raise refuse(f"has a key of type {type(key).__name__}; use strings")

    def member(key: object, value: object) -> object:
        path.append(key)
        rest = visit(value)
        path.pop()
        return rest

    def visit(given: object) -> object:
        if isinstance(given, float) and not math.isfinite(given):
            raise refuse(f"is {given}, for which JSON has no number; send None or a string")
        if given is None or isinstance(given, str | int | float):
            return given
        if isinstance(given, BYTES):
            found.append(Attached(here(), given if isinstance(given, File) else bytes(given)))
            return None
        try:
            value = given if isinstance(given, dict | list | tuple) else plain(given)
        except TypeError as error:
            raise refuse(str(error)) from None
        except ValueError as error:
            raise refuse(f"cannot be dumped ({error})") from error
        if not isinstance(value, dict | list | tuple):
            return visit(value)
        if id(given) in ancestors:
            raise refuse("holds itself; send data with no cycle")
        if len(ancestors) == MAX_JSON_DEPTH:
            raise nests_too_deep(what)
        ancestors.append(id(given))
        rest: object
        if isinstance(value, dict):
            rest = {(name := text_of(key)): member(name, item) for key, item in value.items()}
        else:
            rest = [member(index, item) for index, item in enumerate(value)]
        ancestors.pop()
        return rest

    return visit(whole), found


def attach(what: str, parsed: Any, attached: Sequence[tuple[str, object]], malformed: Malformed) -> Any:
    """Puts each in its place within freshly parsed JSON, which it alters."""
    root = {"": parsed}
    # All the places are found first, so that no pointer can lead into another attachment.
    places = [_place_of(root, pointer) for pointer, _ in attached]
    for place, (pointer, value) in zip(places, attached, strict=True):
        if place is None:
            raise ReachError(malformed, f"{what} has an attachment at {quote(pointer)}, where its JSON must have null")
        holder, key = place
        holder[key] = value
    return root[""]


def _place_of(root: dict[str, Any], pointer: str) -> tuple[Any, str | int] | None:
    value: Any = root
    for step in pointer.split("/"):
        holder = value
        key: str | int = step.replace("~1", "/").replace("~0", "~")
        try:
            if isinstance(holder, list) and step.isdecimal():
                key = int(step)
            value = holder[key]
        except (LookupError, TypeError, ValueError):
            return None
    return (holder, key) if value is None else None
