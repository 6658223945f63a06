import json
import logging
from typing import Any, Literal

from reach_mesh._wire.task_pb2 import Failure

log = logging.getLogger("reach_mesh")
"""For trouble that has no caller."""

Reason = Literal[
    "UNKNOWN_CAPABILITY",
    "NO_AGENT",
    "INVALID_INPUT",
    "INVALID_OUTPUT",
    "INVALID_ARGUMENT",
    "TOO_LARGE",
    "QUEUE_FULL",
    "HANDLER_FAILED",
    "AGENT_LOST",
    "TIMED_OUT",
    "CANCELED",
    "DEPENDENCY_FAILED",
    "IDEMPOTENCY_CONFLICT",
    "VERSION_CONFLICT",
    "CIRCUIT_OPEN",
    "HOP_LIMIT",
    "LOOP_DETECTED",
    "DEADLOCK",
    "BUDGET_EXCEEDED",
    "REJECTED",
    "OUTCOME_UNKNOWN",
    "NOT_FOUND",
    "UNAUTHENTICATED",
    "PERMISSION_DENIED",
    "UNAVAILABLE",
    "INTERNAL",
]
"""Stable reasons. A newer mesh may send others, so code that matches on one needs a default."""

Malformed = Literal["INVALID_INPUT", "INVALID_OUTPUT", "INVALID_ARGUMENT"]
"""The reason for which a value that is not JSON is refused."""

_PASSING = frozenset({"NO_AGENT", "QUEUE_FULL", "AGENT_LOST", "TIMED_OUT", "CIRCUIT_OPEN", "UNAVAILABLE"})


class ReachError(Exception):
    """Every failure of the mesh. Act on `reason` and `retryable`; the message is for people."""

    __module__ = "reach_mesh"

    def __init__(
        self,
        reason: Reason,
        message: str,
        *,
        retryable: bool | None = None,
        task_id: str | None = None,
        code: str | None = None,
        details: Any = None,
        handler_stack: str | None = None,
        cause: BaseException | None = None,
    ) -> None:
        super().__init__(reason, message)
        self.reason: Reason = reason
        self.message = message
        self.retryable = reason in _PASSING if retryable is None else retryable
        """Whether asking again, unchanged, can help."""
        self.task_id = task_id
        self.code = code
        """The handler's own, from a `PermanentError`, as `details` are."""
        self.details = details
        self.handler_stack = handler_stack
        """Where the handler raised, as its language prints that."""
        if cause is not None:
            self.__cause__ = cause

    @property
    def cause(self) -> BaseException | None:
        """What led to it, such as the failure of a child that the handler did not catch."""
        return self.__cause__

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        # Copies and pickles of an exception lose its cause, and a child's failure is part of this one's meaning.
        cause = {"__cause__": self.__cause__} if isinstance(self.__cause__, ReachError) else {}
        return type(self), (self.reason, self.message), {**vars(self), **cause}


def invalid(message: str) -> ReachError:
    return ReachError("INVALID_ARGUMENT", message)


def from_failure(failure: Failure, task_id: str = "") -> ReachError:
    """`task_id` is for a failure that names no task itself."""
    return ReachError(
        failure.reason,  # type: ignore[arg-type]  # A newer mesh's reason is passed on as it is.
        failure.message,
        retryable=failure.retryable,
        task_id=failure.task_id or task_id or None,
        code=failure.code or None,
        details=json.loads(failure.details_json) if failure.details_json else None,
        handler_stack=failure.handler_stack or None,
        cause=from_failure(failure.cause) if failure.HasField("cause") else None,
    )
