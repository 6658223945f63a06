import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from reach_mesh._caller.task_options import TASK_RULES
from reach_mesh._context.entry import ContextEntry
from reach_mesh._protocol.limits import MAX_SAFE_INTEGER
from reach_mesh._values import options as rules

EventType = Literal["progress", "delta", "usage", "call", "sleep", "ask"]


@dataclass(frozen=True, slots=True)
class HandlerEvent:
    """Something that the handler under test has done."""

    type: EventType
    data: Any


class RunHandlerOptions(TypedDict, total=False):
    calls: Mapping[str, object] | None
    """A stand-in for each capability: its output, or a handler or a definition."""
    answers: Sequence[object] | Mapping[str, object] | None
    """What `task.ask` gets: in the order of asking, or by each question's key or text."""
    replay: bool | None
    """Runs a handler that has succeeded once more, and fails if that starts a new step or child."""
    max_attempts: int | None
    """1 by default. With more, a handler that raises is retried at once."""
    on_event: Callable[[HandlerEvent], object] | None
    """Is called on the test's own thread. What it raises ends the run."""
    cancel: threading.Event | None
    """Once it is set, the task is canceled, and the run fails with `CANCELED`."""
    allow: Collection[str] | None
    caller: str | None
    labels: Mapping[str, str] | None
    project: str | None
    context: ContextEntry | None
    session: str | None
    ordering_key: str | None
    sequence: int | None


RUN_HANDLER_RULES: rules.Rules = {
    **{it: TASK_RULES[it] for it in ("max_attempts", "allow", "labels", "project", "session", "ordering_key")},
    "calls": rules.record,
    "answers": rules.rule("a list or a dict", lambda value: isinstance(value, list | tuple | Mapping)),
    "replay": rules.flag,
    "on_event": rules.callback,
    "cancel": rules.rule("a threading.Event", lambda value: isinstance(value, threading.Event)),
    "caller": rules.name,
    "context": rules.anything,
    "sequence": rules.integer(1, MAX_SAFE_INTEGER),
}
