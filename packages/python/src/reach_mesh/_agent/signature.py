"""What a function says of itself as a handler."""

import inspect
import sys
import typing
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from types import SimpleNamespace
from typing import Any

import typing_extensions

from reach_mesh._agent.host import is_async
from reach_mesh._agent.schema import Side
from reach_mesh._protocol.errors import invalid

POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_SAYS_NOTHING = (inspect.Parameter.empty, Any, object, typing.NoReturn, typing_extensions.Never)


class HandlerSignature:
    def __init__(self, owner: str, handler: Callable[..., Any]) -> None:
        self._owner = owner
        self._function = function = _innermost(handler)
        if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
            raise invalid(f"the handler of {owner} is a generator; send pieces with task.emit, and return the output")
        self.is_async = is_async(handler)
        self.takes_async_task = self.is_async or is_async(function)
        """Also under a decorator that is a plain function."""
        self._signature = _signature_of(handler)
        self.arity = self._arity()
        """How many of `(input, task)` it is given."""

    @property
    def description(self) -> str | None:
        function = self._function
        doc = function.__doc__ if inspect.isfunction(function) or inspect.ismethod(function) else None
        return inspect.cleandoc(doc) if doc else None

    def annotation(self, side: Side) -> Any:
        """`Any` if it has none. Each is resolved alone, since that of `task` may be only a type checker's."""
        positional = self._positional()
        written = self._signature.return_annotation
        if side == "input":
            written = positional[0].annotation if positional else Any
        if written is inspect.Parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={side: written})
        try:
            scope = getattr(self._function, "__globals__", {})
            hint = typing_extensions.get_type_hints(holder, scope, include_extras=True)[side]
        except Exception as error:
            advice = f"define the type at the top of its module, or pass it as {side}="
            raise invalid(f"the {side} annotation of {self._owner} cannot be resolved ({error}); {advice}") from error
        origin: object = typing.get_origin(hint)
        if side == "output" and origin in (Awaitable, Coroutine):
            hint = typing.get_args(hint)[-1]
        return Any if any(hint is it for it in _SAYS_NOTHING) else hint

    def _positional(self) -> list[inspect.Parameter]:
        return [parameter for parameter in self._signature.parameters.values() if parameter.kind in POSITIONAL]

    def _arity(self) -> int:
        """An optional second parameter, such as the `config` of a framework's `invoke`, is not for the task."""
        positional = self._positional()
        if len(positional) > 1:
            arity = 2 if positional[1].name == "task" or positional[1].default is inspect.Parameter.empty else 1
        elif any(it.kind is inspect.Parameter.VAR_POSITIONAL for it in self._signature.parameters.values()):
            arity = 2
        else:
            arity = len(positional)
        try:
            self._signature.bind(*range(arity))
        except TypeError as error:
            advice = "a handler takes (input, task), and its input is one value, such as a dict or a model"
            raise invalid(f"the handler of {self._owner} cannot be called ({error}); {advice}") from None
        return arity


def _innermost(handler: Any) -> Any:
    """The function that was written by hand, under any decorators, partials or callable object."""
    while isinstance(handler := inspect.unwrap(handler), partial):
        handler = handler.func
    return handler if inspect.isroutine(handler) or inspect.isclass(handler) else inspect.unwrap(handler.__call__)


def _signature_of(handler: Callable[..., Any]) -> inspect.Signature:
    try:
        if sys.version_info >= (3, 14):
            from annotationlib import Format

            return inspect.signature(handler, annotation_format=Format.FORWARDREF)
        else:  # noqa: RET505  # For mypy, which would find what follows unreachable.
            return inspect.signature(handler)
    except ValueError:
        # Some built-in functions have none.
        return inspect.Signature([inspect.Parameter("input", inspect.Parameter.POSITIONAL_ONLY)])
