"""Carries OpenTelemetry's current span to the mesh, and the mesh's spans to handlers. The SDK makes no span itself.

The span is kept in a context variable, so it reaches the SDK's loop with each call, as `running_task` does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context

from reach_mesh._wire.task_pb2 import TraceContext

try:
    from opentelemetry.context import attach, detach
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    # Not the program's own propagator: the wire has W3C's two headers, whatever OTEL_PROPAGATORS says.
    _w3c: TraceContextTextMapPropagator | None = TraceContextTextMapPropagator()
except ImportError:
    _w3c = None


def current_span() -> TraceContext | None:
    if _w3c is None:
        return None
    headers: dict[str, str] = {}
    _w3c.inject(headers)
    return TraceContext(**headers) if headers else None


def enter_span(span: TraceContext | None) -> None:
    """It stays current, so this is only for a context that ends with the work, as a handler's does."""
    if _w3c and span and span.traceparent:
        attach(_w3c.extract(_headers_of(span)))


@contextmanager
def within_span(span: TraceContext | None) -> Iterator[None]:
    token = attach(_w3c.extract(_headers_of(span))) if _w3c and span else None
    try:
        yield
    finally:
        if token:
            detach(token)


def span_alone() -> Context:
    """A context that has the current span, and is no handler's."""
    context = Context()
    context.run(enter_span, current_span())
    return context


def _headers_of(span: TraceContext) -> dict[str, str]:
    headers = {"traceparent": span.traceparent}
    return {**headers, "tracestate": span.tracestate} if span.tracestate else headers
