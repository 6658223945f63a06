"""CrewAI, both ways. It needs the extra `crewai`."""

import copy
import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from crewai import Agent, Crew
from crewai.events.stream_context import add_stream_sink, reset_stream_sinks
from crewai.events.types.llm_events import LLMCallCompletedEvent, LLMStreamChunkEvent
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, scoped_hooks
from crewai.tools import BaseTool
from crewai.tools.tool_failure import ToolFailurePolicy
from crewai.types.streaming import CrewStreamingOutput
from crewai.types.usage_metrics import UsageMetrics
from pydantic import BaseModel, ConfigDict, PrivateAttr
from typing_extensions import Unpack

from reach_mesh._agent.definition import CapabilityDefinition
from reach_mesh._agent.task import Task
from reach_mesh._frameworks.definition import FrameworkOptions, checked, definition_of, maker_of, settings_of
from reach_mesh._frameworks.run import FrameworkRun
from reach_mesh._frameworks.tool_call import ModelTool, ToolFailed, model_tools
from reach_mesh._protocol.errors import invalid
from reach_mesh._tools.tool import AsyncTool, Tool
from reach_mesh._values.json import compact

__all__ = ["as_capability", "as_tools"]

_Agent = Crew | Agent
_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)}")


def as_capability(
    agent: _Agent | Callable[[], _Agent] | Callable[[Task], _Agent], **options: Unpack[FrameworkOptions]
) -> CapabilityDefinition:
    """A crew or an agent as a capability, or a function that gives one. Each task runs a copy.

    The input of a crew that has `{placeholders}` is by default an object of those.
    """
    if isinstance(agent, Crew) and options.get("input") is None and (names := sorted(_placeholders_of(agent))):
        properties = {name: {"type": "string"} for name in names}
        options["input"] = {"type": "object", "properties": properties, "required": names}
    settings = settings_of(options)
    make = maker_of(agent, (Crew, Agent), "a Crew or an Agent, or a function that gives one")

    def handle(input: Any, task: Task) -> Any:
        with FrameworkRun(task, settings) as run, _watching(run):
            own = checked(make(task), (Crew, Agent)).copy()
            id = run.context_id
            context = task.mesh.context.assemble(id, max_tokens=settings.context_tokens).text if id else ""
            if isinstance(own, Crew):
                result = _kick_off(own, input, context, run.prompt("", input))
            else:
                wanted = options.get("output")
                is_model = isinstance(wanted, type) and issubclass(wanted, BaseModel)
                result = own.kickoff(run.prompt(context, input), response_format=wanted if is_model else None)
        if not settings.has_own_output:
            return {"text": result.raw}
        return result.pydantic or getattr(result, "json_dict", None) or result.raw

    return definition_of(handle, options)


def as_tools(tools: Iterable[Tool | AsyncTool]) -> list[BaseTool]:
    """What `mesh.tools()` gives, as CrewAI's tools."""
    return [_MeshTool.of(tool) for tool in model_tools(tools)]


def _placeholders_of(crew: Crew) -> set[str]:
    """`fetch_inputs` gives all that stands in braces, such as a sample of JSON, but CrewAI fills in only names."""
    return {name for braced in crew.fetch_inputs() for name in _PLACEHOLDER.findall(f"{{{braced}}}")}


def _kick_off(crew: Crew, input: object, context: str, request: str) -> Any:
    given, placeholders = json.loads(compact(input)), _placeholders_of(crew)
    inputs = given if isinstance(given, dict) else {}
    if (missing := sorted(placeholders - inputs.keys())) and not crew.before_kickoff_callbacks:
        raise invalid(f"the crew needs the inputs {missing}; give as_capability a schema that has them, as input=")
    # It goes in as an input, since braces in a description would be taken for placeholders. CrewAI fills those in one
    # after another, in the earlier ones' values too, so this is the last, and has a name that no value holds.
    if added := "\n\n".join(filter(None, (context, "" if placeholders else request))):
        name = f"reach_{uuid.uuid4().hex}"
        inputs[name] = added
        for task in crew.tasks:
            task.description += f"\n\n{{{name}}}"
    result = crew.kickoff(inputs)
    if not isinstance(result, CrewStreamingOutput):
        return result
    for _ in result:
        pass
    return result.result


@contextmanager
def _watching(run: FrameworkRun) -> Iterator[None]:
    """Scoped hooks and sinks follow the context onto CrewAI's threads, and are called in line, unlike its listeners."""

    def or_abort(action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            run.halt(error)
            # The one error that CrewAI neither ignores nor retries.
            raise HookAborted("the task has ended") from None

    def hear(source: object, event: object) -> None:
        if isinstance(event, LLMStreamChunkEvent):
            or_abort(lambda: run.emit("" if event.tool_call else event.chunk))
        elif isinstance(event, LLMCallCompletedEvent) and (usage := UsageMetrics.from_provider_dict(event.usage)):
            run.used(usage.prompt_tokens, usage.completion_tokens)

    hooks: dict[InterceptionPoint, list[Callable[[Any], Any]]] = {
        InterceptionPoint.PRE_MODEL_CALL: [lambda _: or_abort(run.begin_round)],
        InterceptionPoint.PRE_TOOL_CALL: [lambda _: or_abort(run.raise_if_ended)],
    }
    sink = add_stream_sink(hear)
    try:
        with scoped_hooks(hooks):
            yield
    finally:
        reset_stream_sinks(sink)


def _never(*_: object) -> bool:
    return False


class _MeshTool(BaseTool):
    """CrewAI sends schemas in OpenAI's strict form, in which every property is required and no other is allowed.

    So an optional property may also be null here, and an object of any shape is one string of JSON.
    """

    _tool: ModelTool = PrivateAttr()

    @classmethod
    def of(cls, tool: ModelTool) -> "_MeshTool":
        shown = _for_strict_mode(tool.definition.parameters)

        class Arguments(BaseModel):
            """It checks nothing: the router does, against the capability's own schema."""

            model_config = ConfigDict(extra="allow")

            @classmethod
            def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
                return copy.deepcopy(shown)

        made = cls(
            name=tool.definition.name,
            description=tool.definition.description,
            args_schema=Arguments,
            # A second call may have an effect, or another answer.
            cache_function=_never,
            # What the model should hear is returned, so whatever is raised must end the loop.
            tool_failure_policy=ToolFailurePolicy.RAISE,
        )
        made._tool = tool
        return made

    def _run(self, /, **args: Any) -> str:
        parameters = self._tool.definition.parameters
        required = parameters.get("required", ())
        try:
            if _is_open(parameters):
                return self._tool.call(args.get("json", args))
            return self._tool.call({name: it for name, it in args.items() if it is not None or name in required})
        except ToolFailed as failure:
            return str(failure)


def _is_open(parameters: dict[str, Any]) -> bool:
    return not parameters["properties"] and parameters.get("additionalProperties") is not False


def _for_strict_mode(parameters: dict[str, Any]) -> dict[str, Any]:
    if _is_open(parameters):
        text = {"type": "string", "description": "The arguments, as the text of one JSON object."}
        return {"type": "object", "properties": {"json": text}, "required": ["json"]}
    required = parameters.get("required", ())
    properties = {
        name: schema if name in required else {"anyOf": [schema, {"type": "null"}]}
        for name, schema in parameters["properties"].items()
    }
    return {**parameters, "properties": properties}
