"""Values to JSON text and back. It is all pure, and may run on any thread."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from reach_mesh._protocol.errors import Malformed, ReachError
from reach_mesh._protocol.limits import MAX_JSON_DEPTH
from reach_mesh._protocol.names import byte_length
from reach_mesh._values.attachments import Attached, detach, nests_too_deep
from reach_mesh._values.plain import plain


@dataclass(frozen=True, slots=True)
class JsonText:
    """A value that is written already, and that nothing can change. It has `null` at the place of each attachment."""

    text: str
    attachments: Sequence[Attached] = ()

    @property
    def size(self) -> int:
        """In bytes, with its attachments."""
        return byte_length(self.text) + sum(len(one.data) for one in self.attachments)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"it has {word}")


# As JavaScript writes it, since keys that follow from an input must be the same in every SDK.
_encode = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=True, default=plain
).encode
_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode
_SURROGATE = re.compile("[\ud800-\udfff]")


def compact(value: object) -> str:
    """The JSON of what is known to have some."""
    text = _encode(value)
    if text.isascii():
        return text
    # UTF-8 has no room for half a surrogate pair, and JSON's escapes have.
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)


def serialize(what: str, value: object, malformed: Malformed) -> JsonText:
    """`what` names the value in errors, and `malformed` is their reason if it is not JSON."""
    if isinstance(value, JsonText):
        return value
    try:
        text = compact(value)
    except (TypeError, ValueError, RecursionError):
        pass
    else:
        if len(text) > 2 * MAX_JSON_DEPTH and _nests_too_deep(text):
            raise nests_too_deep(what)
        return JsonText(text)
    # It holds bytes or a fault. The slow walk finds the places of either.
    rest, found = detach(what, value, malformed)
    try:
        return JsonText(compact(rest), found)
    except ValueError as error:
        raise ReachError(malformed, f"{what} is not JSON: {error}") from None


_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_ONE_KIND = bytes.maketrans(b"{}", b"[]")


def _nests_too_deep(text: str) -> bool:
    """Strips the brackets outside strings a level at a time, which is far quicker than a walk of the value."""
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(unescaped.translate(_ONE_KIND, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    for _ in range(MAX_JSON_DEPTH):
        brackets = brackets.replace(b"[]", b"")
        if not brackets:
            return False
    return True


def write_json(what: str, value: object, max_bytes: int, malformed: Malformed) -> str:
    """As `serialize`, for what always travels inline."""
    written = serialize(what, value, malformed)
    advice = "write it to a context entry, and send that entry's id"
    if written.attachments:
        raise ReachError(malformed, f"{what} holds a file or other bytes, and can only be JSON; {advice}")
    check_size(what, written.text, max_bytes, advice)
    return written.text


def check_size(what: str, text: str, max_bytes: int, next_step: str = "send it in smaller parts") -> None:
    size = byte_length(text)
    if size > max_bytes:
        raise ReachError("TOO_LARGE", f"{what} is {size} bytes, and the limit is {max_bytes}; {next_step}")


def read_json(text: str, what: str = "the value", malformed: Malformed = "INVALID_ARGUMENT") -> Any:
    try:
        return _decode(text)
    except ValueError as error:
        raise ReachError(malformed, f"{what} cannot be read as JSON: {error}") from None
    except RecursionError:
        raise nests_too_deep(what) from None
