"""What a handler may raise, and what the router is told of it."""

import traceback
from types import TracebackType
from typing import Any
from weakref import WeakSet

from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import MAX_ERROR_BYTES, MAX_NAME_BYTES
from reach_mesh._protocol.names import cut_error_text, cut_text
from reach_mesh._values.json import write_json
from reach_mesh._values.options import duration
from reach_mesh._values.time import Duration, ms_of, seconds_of
from reach_mesh._wire.agent_pb2 import Deferral, Result
from reach_mesh._wire.task_pb2 import Failure


class PermanentError(Exception):
    """A handler raises it to fail its task with no retry.

    `code` and `details`, any JSON value of up to 8 KiB, reach the caller on its error.
    """

    __module__ = "reach_mesh"

    def __init__(self, message: str, *, code: str | None = None, details: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.details = details


_wait = duration()


class RetryAfterError(Exception):
    """A handler raises it to have its task tried again after a time, as a 429's Retry-After header says.

    That spends no attempt and trips no breaker. With 0, the task backs off as after a failure.
    """

    __module__ = "reach_mesh"

    def __init__(self, after: Duration, message: str | None = None) -> None:
        _wait('"after" of RetryAfterError', after)
        super().__init__(after, message)
        self.after = after
        self.message = message or f"the handler asked to be tried again in {seconds_of(after):g} s"

    def __str__(self) -> str:
        return str(self.message)


_child_errors: WeakSet[ReachError] = WeakSet()
"""A retried parent would only rejoin the same child, and meet the same error."""

mark_as_childs = _child_errors.add

_MAX_CAUSES = 16
"""Deeper than any chain of calls, and the end of one that loops."""
_OWN_MISTAKES = frozenset({"INVALID_ARGUMENT", "NOT_FOUND", "PERMISSION_DENIED", "REJECTED", "IDEMPOTENCY_CONFLICT"})
_CHILD_FAILED = "a child task failed: "


def result_of_raised(raised: BaseException) -> Result:
    """Of an exception group, as from a `TaskGroup`, a final failure counts first, and then the longest wait."""
    results = [_result_of(error) for error in _leaves_of(raised)]
    return max(results, key=lambda it: (it.HasField("error") and not it.error.retryable, it.deferred.after_ms))


def failure_of(error: ReachError, causes: int = _MAX_CAUSES) -> Failure:
    cause = error.__cause__
    return Failure(
        reason=cut_text(str(error.reason), MAX_NAME_BYTES),
        message=cut_error_text(str(error.message)),
        retryable=error.retryable is True,
        task_id=cut_text(str(error.task_id or ""), MAX_NAME_BYTES),
        code=_code_of(error),
        details_json=_details_of(error),
        handler_stack=cut_text(str(error.handler_stack or ""), MAX_ERROR_BYTES),
        cause=failure_of(cause, causes - 1) if causes > 1 and isinstance(cause, ReachError) else None,
    )


def _leaves_of(raised: BaseException) -> list[BaseException]:
    # By name, since on Python 3.10 the class is a package's.
    if not any(kind.__name__ == "BaseExceptionGroup" for kind in type(raised).__mro__):
        return [raised]
    return [leaf for member in getattr(raised, "exceptions", ()) for leaf in _leaves_of(member)]


def _result_of(raised: BaseException) -> Result:
    if isinstance(raised, RetryAfterError):
        return Result(deferred=Deferral(after_ms=ms_of(raised.after), message=cut_text(str(raised), MAX_ERROR_BYTES)))
    if isinstance(raised, ReachError):
        return Result(error=_failure_let_through(raised))
    cause = raised.__cause__
    failure = Failure(
        reason="HANDLER_FAILED",
        message=cut_error_text(_message_of(raised)),
        cause=failure_of(cause) if isinstance(cause, ReachError) else None,
    )
    if isinstance(raised, PermanentError):
        failure.code, failure.details_json = _code_of(raised), _details_of(raised)
    else:
        failure.retryable, failure.handler_stack = True, _stack_of(raised)
    return Result(error=failure)


def _failure_let_through(error: ReachError) -> Failure:
    cause = failure_of(error)
    if error in _child_errors:
        # Said once, however deep the chain; the causes give the path.
        message = cut_text(_CHILD_FAILED + cause.message.removeprefix(_CHILD_FAILED), MAX_ERROR_BYTES)
        return Failure(reason="HANDLER_FAILED", message=message, cause=cause)
    if error.reason == "TOO_LARGE":
        return cause
    return Failure(
        reason="HANDLER_FAILED",
        message=cause.message,
        # A mistake in the handler's own code would come again, after all its paid work.
        retryable=error.reason not in _OWN_MISTAKES,
        code=cause.code,
        details_json=cause.details_json,
        cause=cause,
    )


def _message_of(raised: BaseException) -> str:
    kind = type(raised).__name__
    try:
        text = str(raised)
    except Exception:
        return kind
    # The text of these is only a key or a status, which says nothing by itself.
    return f"{kind}: {text}" if text and isinstance(raised, KeyError | SystemExit) else text or kind


def _stack_of(raised: BaseException) -> str:
    """Python prints the place of the error last, so a long one loses its start."""
    frames: TracebackType | None = raised.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    lines = traceback.format_exception(type(raised), raised, frames)
    stack = "".join(cut_text(line, MAX_ERROR_BYTES // 4) for line in lines).rstrip()
    return stack.encode()[-MAX_ERROR_BYTES:].decode(errors="ignore")


def _code_of(error: PermanentError | ReachError) -> str:
    code = getattr(error, "code", None)
    return "" if code is None else cut_text(str(code), MAX_NAME_BYTES)


def _details_of(error: PermanentError | ReachError) -> str:
    details = getattr(error, "details", None)
    try:
        return "" if details is None else write_json("details", details, MAX_ERROR_BYTES, "INVALID_OUTPUT")
    except Exception:
        return ""  # The failure itself matters more than details that cannot travel.
