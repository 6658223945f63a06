"""Carries OpenTelemetry's current span to the mesh, and the mesh's spans to handlers. The SDK makes no span itself.

The span is kept in a context variable, so it reaches the SDK's loop with each call, as `running_task` does.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import Context, ContextVar
from functools import partial

from reach_mesh._values.trace_context import to_trace_context, trace_context_message
from reach_mesh._wire.task_pb2 import TraceContext

try:
    from opentelemetry.context import attach, detach
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    # Not the program's own propagator: the wire has W3C's two headers, whatever OTEL_PROPAGATORS says.
    _w3c: TraceContextTextMapPropagator | None = TraceContextTextMapPropagator()
except ImportError:
    _w3c = None

_passed_on: ContextVar[TraceContext | None] = ContextVar("reach_mesh.span", default=None)
"""In place of OpenTelemetry's, so that a program which lacks that leaves no gap in others' traces."""


def current_span() -> TraceContext | None:
    if _w3c is None:
        return _passed_on.get()
    headers: dict[str, str] = {}
    _w3c.inject(headers)
    return trace_context_message(headers) if headers else None


def span_for(given: Mapping[str, object] | None) -> TraceContext | None:
    """What a task or a notice with this `trace_context` is sent from."""
    return current_span() if given is None else trace_context_message(given)


def enter_span(span: TraceContext | None) -> Callable[[], None]:
    """Makes it current, and gives what undoes that. A handler's context ends with its run, and needs no undoing."""
    headers = span and to_trace_context(span)
    if not headers:
        return _nothing
    if _w3c is None:
        return partial(_passed_on.reset, _passed_on.set(span))
    return partial(detach, attach(_w3c.extract(headers)))


@contextmanager
def within_span(span: TraceContext | None) -> Iterator[None]:
    leave = enter_span(span)
    try:
        yield
    finally:
        leave()


def span_alone() -> Context:
    """A context that has the current span, and is no handler's."""
    context = Context()
    context.run(enter_span, current_span())
    return context


def _nothing() -> None:
    pass
