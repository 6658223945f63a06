"""A question for a person, which is a child that the router ends with the answer."""

import hashlib
import sys
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypedDict, TypeVar

from reach_mesh._agent.schema import Schema, Shape, checked_json_schema, is_json_schema, shape_of
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values import options as rules
from reach_mesh._values.json import JsonText, compact, write_json
from reach_mesh._values.time import Duration, ms_of

ASK = "reach.ask"

T_co = TypeVar("T_co", covariant=True)

_MAX_APPROVERS = 100


class AskOptions(TypedDict, total=False):
    approvers: Collection[str] | None
    """The identities that may answer. Without them, anybody may."""
    timeout: Duration | None
    """After this long it gives `default`, or else raises `TIMED_OUT`. Without it, the question stays open."""
    default: object
    """`None` is an answer too."""
    key: str | None
    """Names the question within its task, so that a handler that runs again rejoins it."""


@dataclass(frozen=True)
class Answer(Generic[T_co]):
    value: T_co
    by: str
    """Who answered: "reach.timeout" if the value is the default."""
    at: datetime


_RULES: rules.Rules = {
    "approvers": rules.list_of(rules.name, _MAX_APPROVERS),
    "timeout": rules.duration(0.001),
    "default": rules.anything,
    "key": rules.name,
}


class Asking:
    """Says what to call `ASK` with, and judges what that gives.

    The router checks all that JSON Schema can say. An answer that only a validator refuses is asked for again.
    """

    def __init__(self, question: str, schema: Schema, options: AskOptions) -> None:
        rules.text("the question", question)
        rules.check_options("ask", options, _RULES)
        self._question = question
        self._first_key = options.get("key")
        self._round = 1
        self._shape: Shape | None = None
        # In the order of every SDK, since the default key follows from the text.
        self.input: dict[str, object] = {"question": question}
        what = "the question's schema"
        if is_json_schema(schema):
            self.input["schema"] = checked_json_schema(what, schema)
        elif schema is not None:
            self._shape = shape_of(what, schema)
            self.input["schema"] = self._shape.json_schema("input")
        if (approvers := options.get("approvers")) is not None:
            # A set has another order in each process.
            self.input["approvers"] = sorted(approvers) if isinstance(approvers, set | frozenset) else list(approvers)
        if (timeout := options.get("timeout")) is not None:
            self.input["timeoutMs"] = ms_of(timeout)
        if "default" in options:
            default = write_json("the default", options["default"], sys.maxsize, "INVALID_ARGUMENT")
            if self._shape:
                self._shape.read(JsonText(default), "default", "INVALID_ARGUMENT")
            self.input["defaultJson"] = default

    @property
    def key(self) -> str | None:
        key = self._first_key
        return key if key is None or self._round == 1 else f"{hashlib.sha256(key.encode()).hexdigest()}#{self._round}"

    def answer_in(self, output: dict[str, Any]) -> Answer[Any] | None:
        """`None` if it must be asked again, with the `input` and `key` that it has by then."""
        value = output["value"]
        if self._shape:
            try:
                value = self._shape.read(JsonText(compact(value)), "answer")
            except ReachError as misfit:
                self._round += 1
                self.input = {**self.input, "question": f"{self._question}\n\n(Asked again, since {misfit})"}
                return None
        return Answer(value, output["by"], datetime.fromisoformat(output["at"].replace("Z", "+00:00")))
