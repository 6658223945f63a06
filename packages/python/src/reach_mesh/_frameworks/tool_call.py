"""A tool's call, as a model is to hear of it."""

import inspect
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from typing_extensions import Self

from reach_mesh._frameworks.run import current_run
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._tools.signature import Arguments
from reach_mesh._tools.tool import ToolBase
from reach_mesh._values import options as rules
from reach_mesh._values.file import File

_ADVICE = {
    "INVALID_INPUT": "Correct the arguments, and call it again.",
    "OUTCOME_UNKNOWN": "It may have taken effect. Do not call it again before you have checked.",
}


class ToolFailed(Exception):
    """Its text is for the model. Any other error of a call is meant to end the loop."""


class ModelTool:
    def __init__(self, tool: ToolBase) -> None:
        self.definition = tool
        self._run = current_run.get()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def call(self, args: Arguments) -> str:
        with self._sorting_failures():
            return _text_of(self.definition._call(args, {}))

    async def call_async(self, args: Arguments) -> str:
        with self._sorting_failures():
            return _text_of(await self.definition._call_async(args, {}))

    @contextmanager
    def _sorting_failures(self) -> Iterator[None]:
        run = current_run.get() or self._run
        if run:
            run.raise_if_ended()
        try:
            yield
        except ReachError as error:
            actor = self.definition._caller.actor
            if error.reason not in ("CANCELED", "BUDGET_EXCEEDED") and not (actor and actor.ending):
                raise ToolFailed(_words_for(error)) from error
            if run:
                run.halt(error)
            raise


def model_tools(tools: Iterable[ToolBase]) -> list[ModelTool]:
    if inspect.iscoroutine(tools):
        tools.close()
        advice = "write as_tools(await task.mesh.tools()), in an `async def` that gives the agent"
        raise invalid(f"the tools of an async mesh, as task.mesh is here, must be awaited; {advice}")
    given = list(tools) if isinstance(tools, Iterable) else [tools]
    if not all(isinstance(tool, ToolBase) for tool in given):
        raise rules.mistyped("the argument of as_tools", tools, "what mesh.tools() gives, awaited if that is async")
    return [ModelTool(tool) for tool in given]


def _words_for(error: ReachError) -> str:
    details = "" if error.details is None else f" Details: {_json_of(error.details)}."
    otherwise = "It may work later." if error.retryable else "The same call will fail again."
    advice = _ADVICE.get(error.reason, otherwise)
    return f"The call failed ({error.code or error.reason}): {error.message}.{details} {advice}"


def _text_of(output: object) -> str:
    return output if isinstance(output, str) else _json_of(output)


def _json_of(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_describe_bytes)


def _describe_bytes(value: Any) -> object:
    if isinstance(value, File):
        return {"name": value.name, "mediaType": value.media_type, "size": len(value.data)}
    return {"size": len(value)}
