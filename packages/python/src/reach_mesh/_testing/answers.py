import enum
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from typing import Any, Final

from reach_mesh._agent.unopened_check import UnopenedCheck
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.names import quote
from reach_mesh._testing.clock import Clock
from reach_mesh._values.json import JsonText, compact, serialize


class _NoAnswer(enum.Enum):
    NO_ANSWER = enum.auto()


NO_ANSWER: Final = _NoAnswer.NO_ANSWER
"""Among `answers`, it lets a question run into its timeout."""

_Request = Mapping[str, Any]
"""The input of `reach.ask`."""


class Answers:
    """Stands in for the people whom a handler asks. It is made on the test's thread, and used on the SDK's loop."""

    def __init__(self, given: Sequence[object] | Mapping[str, object], clock: Clock) -> None:
        self._in_order = not isinstance(given, Mapping)
        self._given: dict[object, JsonText | None] = {
            name: None if value is NO_ANSWER else serialize("an answer", value, "INVALID_INPUT")
            for name, value in (given.items() if isinstance(given, Mapping) else enumerate(given))
        }
        self._clock = clock
        self._asked = 0

    def answer(self, request: _Request, key: str | None) -> Callable[[], Awaitable[JsonText]]:
        """Gives the question's work. It raises at once if the test has no fitting answer."""
        question = request["question"]
        value = self._find(question, key)
        if value is None:
            return partial(self._time_out, request)
        try:
            UnopenedCheck("input", compact(request.get("schema", True)))(value)
        except ReachError as misfit:
            problem = misfit.message.partition(": ")[2].replace("input", "answer", 1)
            message = f"the answer to {quote(question)} does not fit the question's schema: {problem}"
            raise ReachError("INVALID_INPUT", message) from None
        return partial(_answered, (request.get("approvers") or ["tester"])[0], value.text)

    def _find(self, question: str, key: str | None) -> JsonText | None:
        self._asked += 1
        for name in [self._asked - 1] if self._in_order else [key, question]:
            if name in self._given:
                return self._given[name]
        advice = 'add its key or its text to "answers"'
        if self._in_order:
            advice = f'it is question {self._asked}, and "answers" has {len(self._given)}'
        raise ReachError("NOT_FOUND", f"run_handler has no answer to {compact(question)}; {advice}")

    async def _time_out(self, request: _Request) -> JsonText:
        question, ms = quote(request["question"]), request.get("timeoutMs")
        # One with no timeout outlasts every sleep that it races, and then is all that is left to wait for.
        await self._clock.wait(math.inf if ms is None else ms)
        if ms is None:
            raise invalid(f"{question} gets NO_ANSWER and has no timeout, so the handler would wait for ever")
        if "defaultJson" in request:
            return await _answered("reach.timeout", request["defaultJson"])
        raise ReachError("TIMED_OUT", f"nobody answered {question} within {ms} ms")


async def _answered(by: str, value_json: str) -> JsonText:
    return JsonText(f'{{"by":{compact(by)},"at":"{datetime.now(timezone.utc).isoformat()}","value":{value_json}}}')
