from collections.abc import Mapping
from typing import Any

from typing_extensions import NotRequired, TypedDict

from reach_mesh._values.options import mistyped
from reach_mesh._wire import task_pb2 as wire

_MAX_HEADER_LENGTH = 512
"""What the standard asks every system to pass on."""


class TraceContext(TypedDict):
    """A span, as the two headers of W3C Trace Context name it."""

    traceparent: str
    tracestate: NotRequired[str]


def to_trace_context(span: wire.TraceContext) -> TraceContext | None:
    if span.tracestate:
        return {"traceparent": span.traceparent, "tracestate": span.tracestate}
    return {"traceparent": span.traceparent} if span.traceparent else None


def trace_context_rule(what: str, value: Any) -> None:
    if not isinstance(value, Mapping) or (value and not isinstance(value.get("traceparent"), str)):
        raise mistyped(what, value, 'a dict of "traceparent" and maybe "tracestate", or {} for no span')


def trace_context_message(headers: Mapping[str, object]) -> wire.TraceContext | None:
    """As the standard asks, what is malformed fails nothing. Routers ignore that; this drops what could not be sent."""
    parent, state = _text_of(headers.get("traceparent")), _text_of(headers.get("tracestate"))
    if not 0 < len(parent) <= _MAX_HEADER_LENGTH:
        return None
    if len(state) > _MAX_HEADER_LENGTH:
        # Whole members go, from the end, where the oldest are.
        state = state[: _MAX_HEADER_LENGTH + 1].rpartition(",")[0]
    return wire.TraceContext(traceparent=parent, tracestate=state)


def _text_of(header: object) -> str:
    return header.strip() if isinstance(header, str) and header.isascii() else ""
