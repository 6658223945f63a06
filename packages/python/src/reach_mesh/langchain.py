"""LangChain and LangGraph, both ways. It needs the extra `langchain`."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, ToolException
from pydantic import PrivateAttr
from typing_extensions import Unpack

from reach_mesh._agent.definition import CapabilityDefinition
from reach_mesh._agent.failure import PermanentError
from reach_mesh._agent.task import AsyncTask
from reach_mesh._frameworks.definition import FrameworkOptions, awaited, checked, definition_of, maker_of, settings_of
from reach_mesh._frameworks.run import FrameworkRun
from reach_mesh._frameworks.tool_call import ModelTool, ToolFailed, model_tools
from reach_mesh._protocol.errors import invalid
from reach_mesh._tools.tool import AsyncTool, Tool
from reach_mesh._values.json import compact

__all__ = ["as_capability", "as_tools"]

_T = TypeVar("_T")
_Agent = Runnable[Any, Any]
_Made = _Agent | Awaitable[_Agent]


def as_capability(
    agent: _Agent | Callable[[], _Made] | Callable[[AsyncTask], _Made], **options: Unpack[FrameworkOptions]
) -> CapabilityDefinition:
    """An agent, a compiled graph or any other runnable as a capability; or a function that gives one for each task."""
    settings = settings_of(options)
    make = maker_of(agent, (Runnable,), "an agent, a compiled graph or another runnable, or a function that gives one")

    async def handle(input: Any, task: AsyncTask) -> Any:
        with FrameworkRun(task, settings) as run:
            runnable = checked(await awaited(make(task)), (Runnable,))
            context = await run.context(task)
            # A checkpointer needs a thread, and one of an earlier attempt would get the request a second time.
            configurable = {"thread_id": f"{task.id}/{task.attempt}", "reach_context": context}
            configurable |= ensure_config(getattr(runnable, "config", None))["configurable"]
            config = RunnableConfig(callbacks=[_Watcher(run)], configurable=configurable)
            is_state = settings.has_own_input and _is_state(runnable, input)
            given = _state(input, context) if is_state else _request(runnable, run.prompt(context, input))
            result = await runnable.ainvoke(given, config)
        if isinstance(result, Mapping) and result.get("__interrupt__"):
            advice = "nothing can resume it here; ask with task.ask in a tool or a node"
            raise PermanentError(f"the graph stopped at an interrupt, and {advice}", code="INTERRUPTED")
        if not settings.has_own_output:
            return {"text": _text_of(result)}
        return result.get("structured_response", result) if isinstance(result, Mapping) else result

    return definition_of(handle, options)


def as_tools(tools: Iterable[Tool | AsyncTool]) -> list[BaseTool]:
    """What `mesh.tools()` gives, as LangChain's tools. Those of either kind of mesh serve `invoke` and `ainvoke`."""
    return [_MeshTool.of(tool) for tool in model_tools(tools)]


def _request(runnable: _Agent, prompt: str) -> Any:
    channels = getattr(runnable, "channels", None)
    if channels is None:
        return prompt
    if "messages" not in channels:
        raise invalid('the state of the graph has no "messages"; give as_capability the state\'s type as input=')
    return {"messages": [HumanMessage(prompt)]}


def _is_state(runnable: _Agent, input: object) -> bool:
    """If not, its JSON is the prompt. A graph drops, without a word, each field that its state does not have."""
    builder = getattr(runnable, "builder", None)
    known = getattr(builder, "schemas", {}).get(getattr(builder, "input_schema", None))
    if known is None or "__root__" in known:
        return True
    given = json.loads(compact(input))
    if not isinstance(given, dict):
        return "messages" not in known
    unknown = [field for field in given if field not in known]
    if not unknown:
        return True
    if "messages" in known and len(unknown) == len(given):
        return False
    advice = "add them to the state, or leave them out of input="
    raise invalid(f"the graph takes the fields {list(known)}, and would drop the input's {unknown}; {advice}")


def _state(input: object, context: str) -> Any:
    state = json.loads(compact(input))
    if context and isinstance(state, dict) and isinstance(state.get("messages"), list):
        state["messages"].insert(0, HumanMessage(context))
    return state


def _text_of(result: Any) -> str:
    if isinstance(result, Mapping):
        result = result["messages"][-1] if result.get("messages") else result.get("output", result)
    if isinstance(result, BaseMessage):
        return str(result.text)
    return str(result) if isinstance(result, str) else compact(result)


class _Watcher(BaseCallbackHandler):
    """Hears every model of the run, in subgraphs and on threads too."""

    run_inline = True
    raise_error = True

    def __init__(self, run: FrameworkRun) -> None:
        self._run = run

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self._run.begin_round()

    def on_llm_start(self, *args: Any, **kwargs: Any) -> None:
        self._run.begin_round()

    def on_tool_start(self, *args: Any, **kwargs: Any) -> None:
        self._run.raise_if_ended()

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, tags: list[str] | None = None, **kwargs: Any) -> None:
        # A chat model's token may be a list of blocks, with reasoning and pieces of tool calls.
        text = chunk.message.text if isinstance(chunk, ChatGenerationChunk) else token
        self._run.emit("" if "nostream" in (tags or ()) else str(text))

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        # Each of a prompt's alternatives has the usage of them all.
        for first in (choices[0] for choices in response.generations if choices):
            message = first.message if isinstance(first, ChatGeneration) else None
            if isinstance(message, AIMessage) and (usage := message.usage_metadata):
                self._run.used(usage["input_tokens"], usage["output_tokens"])

    # A model streams under `invoke` only if some handler has these two.

    def tap_output_aiter(self, run_id: object, output: _T) -> _T:
        return output

    def tap_output_iter(self, run_id: object, output: _T) -> _T:
        return output


class _MeshTool(BaseTool):
    """Not a `StructuredTool`, which would keep for itself an argument that is named `config`."""

    _tool: ModelTool = PrivateAttr()

    @classmethod
    def of(cls, tool: ModelTool) -> "_MeshTool":
        it = tool.definition
        made = cls(name=it.name, description=it.description, args_schema=it.parameters, handle_tool_error=True)
        made._tool = tool
        return made

    def _run(self, /, **args: Any) -> str:
        try:
            return self._tool.call(args)
        except ToolFailed as failure:
            raise ToolException(str(failure)) from failure

    async def _arun(self, /, **args: Any) -> str:
        try:
            return await self._tool.call_async(args)
        except ToolFailed as failure:
            raise ToolException(str(failure)) from failure
