"""Checks of what users pass. A rule raises if its value will not do, and `what` names the value in the message."""

import difflib
import reprlib
import sys
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import Any

from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import MAX_DURATION, MAX_LABELS, MAX_TAGS
from reach_mesh._protocol.names import check_id, check_name, quote
from reach_mesh._values.time import seconds_of

Rule = Callable[[str, Any], None]
Rules = Mapping[str, Rule]


def mistyped(what: str, value: object, expected: str) -> ReachError:
    shown, kind = reprlib.repr(value)[:200], type(value)
    # What is cut from the middle of an object's repr is its class.
    if "..." in shown and kind.__module__ != "builtins":
        shown = f"an object of type {kind.__name__}"
    return invalid(f"{what} must be {expected}, not {shown}")


def check_options(owner: str, options: Mapping[str, object], rules: Rules) -> None:
    """An option that is `None` counts as absent. `owner` says whose options they are, such as "serve"."""
    for option, value in options.items():
        check = rules.get(option)
        if check is None:
            raise _unknown(owner, str(option), rules)
        if value is not None:
            check(f'option "{option}" of {owner}', value)


def with_defaults(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is `None` counts as absent, and so does not hide its default. Only for `context` is it a value."""
    kept = {option: value for option, value in defaults.items() if given.get(option) is None and option != "context"}
    return {**defaults, **given, **kept}


def _unknown(owner: str, option: str, rules: Rules) -> ReachError:
    [nearest] = difflib.get_close_matches(option[:64], rules, n=1, cutoff=0)
    unit = ", in seconds" if option.endswith(("_ms", "Ms")) else ""
    return invalid(f'{owner} has no option {quote(option)}; the nearest is "{nearest}"{unit}')


def rule(expected: str, fits: Callable[[Any], bool]) -> Rule:
    def check(what: str, value: object) -> None:
        if not fits(value):
            raise mistyped(what, value, expected)

    return check


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


anything = rule("anything", lambda value: True)
text = rule("a string", lambda value: isinstance(value, str))
flag = rule("True or False", lambda value: isinstance(value, bool))
fraction = rule("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1)
callback = rule("a function", callable)
record = rule("a dict", lambda value: isinstance(value, Mapping))


def name(what: str, value: object) -> None:
    if not isinstance(value, str):
        raise mistyped(what, value, "a string")
    check_name(what, value)


def an_id(what: str, value: object) -> None:
    if not isinstance(value, str):
        raise mistyped(what, value, "an id, which is a string")
    check_id(what, value)


def integer(least: int, most: int) -> Rule:
    return rule(
        f"a whole number from {least} to {most}",
        lambda value: is_number(value) and isinstance(value, int) and least <= value <= most,
    )


def duration(least: float = 0, most: float = MAX_DURATION) -> Rule:
    return rule(
        f"a number of seconds or a timedelta, from {least} to {most} seconds",
        lambda value: (is_number(value) or isinstance(value, timedelta)) and least <= seconds_of(value) <= most,
    )


def one_of(choices: Collection[str]) -> Rule:
    return rule(f"one of {', '.join(choices)}", lambda value: isinstance(value, str) and value in choices)


def is_list(value: object) -> bool:
    """A string is a collection too, and would be taken letter by letter."""
    return isinstance(value, Collection) and not isinstance(value, str | bytes | bytearray | Mapping)


def list_of(member: Rule, max_length: int = sys.maxsize) -> Rule:
    def check(what: str, value: Any) -> None:
        if not is_list(value):
            raise mistyped(what, value, "a list")
        _check_count(what, len(value), max_length)
        for item in value:
            member(f"an item of {what}", item)

    return check


def one_or_more(member: Rule) -> Rule:
    return lambda what, value: (list_of(member) if is_list(value) else member)(what, value)


tags = list_of(name, MAX_TAGS)


def labels(what: str, value: Any) -> None:
    record(what, value)
    _check_count(what, len(value), MAX_LABELS)
    for key, label in value.items():
        name("a label's name", key)
        if key == "__proto__":
            raise invalid('a label cannot be named "__proto__", which routers would drop; rename it')
        if label != "":
            name(f"the label {quote(key)}", label)


def _check_count(what: str, count: int, most: int) -> None:
    if count > most:
        raise ReachError("TOO_LARGE", f"{what} has {count} items, and the limit is {most}; use fewer")
