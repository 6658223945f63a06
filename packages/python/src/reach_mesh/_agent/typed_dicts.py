"""Before Python 3.12, Pydantic refuses the standard library's TypedDict, and takes only that of typing_extensions."""

import sys
import types
import typing
from typing import Any, Union

import typing_extensions


def for_pydantic(annotation: Any, within: tuple[object, ...] = ()) -> Any:
    """The same type, with a copy in place of each such TypedDict. One that holds itself is left as it is."""
    if sys.version_info >= (3, 12) or annotation in within:
        return annotation
    if typing.is_typeddict(annotation):
        return _copy(annotation, (*within, annotation))
    arguments = getattr(annotation, "__args__", None)
    if not isinstance(arguments, tuple):
        return annotation
    copies = tuple(for_pydantic(argument, within) for argument in arguments)
    if copies == arguments:
        return annotation
    if isinstance(annotation, types.UnionType):
        return Union[copies]  # noqa: UP007
    if isinstance(annotation, types.GenericAlias):
        return types.GenericAlias(typing.cast(type, annotation.__origin__), copies)
    return annotation.copy_with(copies)


def _copy(original: Any, within: tuple[object, ...]) -> Any:
    fields = {}
    for key, hint in typing_extensions.get_type_hints(original, include_extras=True).items():
        # The class cannot see these marks where annotations are strings, so its own list of keys is second.
        origin: object = typing_extensions.get_origin(hint)
        marked = origin in (typing_extensions.Required, typing_extensions.NotRequired)
        field = for_pydantic(hint, within)
        fields[key] = field if marked or key in original.__required_keys__ else typing_extensions.NotRequired[field]
    make: Any = typing_extensions.TypedDict
    copy = make(original.__name__, fields)
    copy.__doc__ = original.__doc__
    if hasattr(original, "__pydantic_config__"):
        copy.__pydantic_config__ = original.__pydantic_config__
    return copy
