"""Rules and conversions for the keyword arguments of the methods that read and operate a mesh."""

from collections.abc import Iterable, Mapping, Set
from datetime import datetime, timedelta
from typing import Any

from reach_mesh._protocol.errors import invalid
from reach_mesh._values.options import Rules, check_options, mistyped, text
from reach_mesh._values.time import time_of


def check_arguments(owner: str, arguments: Mapping[str, object], rules: Rules) -> None:
    """`arguments` are a function's `locals()`, of which those that have a rule are checked."""
    check_options(owner, {name: arguments[name] for name in rules}, rules)


def whole_text(what: str, value: Any) -> None:
    """For free text that goes into a message as it is."""
    text(what, value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise invalid(f"{what} holds half of a surrogate pair; use text that UTF-8 can hold") from None


def moment(what: str, value: object) -> None:
    """A naive one may be local time or UTC, and a wrong guess would quietly select other records."""
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise mistyped(what, value, "a datetime with a time zone, such as datetime.now(timezone.utc)")


def at_ms(time: datetime | None) -> int | None:
    return None if time is None else (time - time_of(0)) // timedelta(milliseconds=1)


def listed(given: str | Iterable[str] | None) -> list[str]:
    """A set is sorted, since it has another order in each process, and keys follow from some lists."""
    if isinstance(given, str):
        return [given]
    return sorted(given) if isinstance(given, Set) else list(given or ())
