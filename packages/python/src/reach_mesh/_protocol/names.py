"""Names, ids and the text of messages."""

import hashlib
import json
import os
import re
import time

from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import MAX_ERROR_BYTES, MAX_NAME_BYTES

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_ID = re.compile("[A-Za-z0-9_-]{1,64}")


def quote(value: str) -> str:
    """A user's value as it stands in a message: quoted, escaped and short."""
    shown = json.dumps(f"{value[:77]}..." if len(value) > 80 else value, ensure_ascii=False)
    return shown.encode(errors="backslashreplace").decode()


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def cut_text(text: str, max_bytes: int) -> str:
    """As many whole characters as fit in `max_bytes` of UTF-8. Half a surrogate pair, which cannot be sent, is "?"."""
    return text[:max_bytes].encode(errors="replace")[:max_bytes].decode(errors="ignore")


def cut_error_text(text: str) -> str:
    """The start of an error says more than a refusal of it would, so one that is too long is cut, and says so."""
    size = byte_length(text)
    notice = f"... (cut: this error's text is {size} bytes, and the limit is {MAX_ERROR_BYTES})"
    return cut_text(text, size) if size <= MAX_ERROR_BYTES else cut_text(text, MAX_ERROR_BYTES - len(notice)) + notice


def check_name(what: str, name: str) -> None:
    """A name is 1 to 256 bytes of printable text in any script."""
    if not name:
        raise invalid(f"{what} is empty; give it a name")
    size = byte_length(name)
    if size > MAX_NAME_BYTES:
        raise ReachError("TOO_LARGE", f"{what} {quote(name)} is {size} bytes; shorten it to {MAX_NAME_BYTES}")
    if _UNPRINTABLE.search(name):
        raise invalid(f"{what} {quote(name)} holds a control character or half of a surrogate pair; use printable text")


def check_id(what: str, id: str) -> None:
    if not _ID.fullmatch(id):
        raise invalid(f'{what} {quote(id)} is not an id: 1 to 64 letters, digits, "_" or "-"')


def check_pattern(what: str, pattern: str) -> None:
    check_name(what, pattern)
    *first, last = pattern.split(".")
    if any("*" in segment and segment != "*" for segment in (first if last == "**" else [*first, last])):
        rule = '"*" is one whole segment, and "**" only the last, as in "order.*" or "order.**"'
        raise invalid(f"{what} {quote(pattern)} has a misplaced wildcard; {rule}")


def uuid_of(digest: bytes, version: int = 8) -> str:
    """A UUID from the first 16 bytes."""
    raw = bytearray(digest[:16])
    raw[6] = raw[6] & 0x0F | version << 4
    raw[8] = raw[8] & 0x3F | 0x80
    text = raw.hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


def new_id() -> str:
    """A version 7 UUID whose fraction of a millisecond keeps a program's ids in the order in which it made them."""
    millisecond, rest = divmod(time.time_ns(), 1_000_000)
    moment = millisecond << 16 | rest * 4096 // 1_000_000
    return uuid_of(moment.to_bytes(8, "big") + os.urandom(8), version=7)


def child_id(parent_id: str, key: str) -> str:
    """Every SDK makes it alike. Changing that would make running parents start their children twice."""
    return uuid_of(hashlib.sha256(f"{parent_id}/{key}".encode()).digest())
