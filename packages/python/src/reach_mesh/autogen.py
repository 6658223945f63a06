"""AutoGen's AgentChat, both ways. It needs the extra `autogen`."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from typing import Any, cast
from weakref import WeakValueDictionary

from autogen_agentchat.base import ChatAgent, Team
from autogen_agentchat.messages import BaseChatMessage, ModelClientStreamingChunkEvent, StructuredMessage
from autogen_core import CancellationToken
from autogen_core.models import ChatCompletionClient, CreateResult
from autogen_core.tools import BaseTool, ToolSchema
from pydantic import BaseModel, ConfigDict
from typing_extensions import Unpack

from reach_mesh._agent.definition import CapabilityDefinition
from reach_mesh._agent.task import AsyncTask
from reach_mesh._frameworks.definition import FrameworkOptions, awaited, checked, definition_of, maker_of, settings_of
from reach_mesh._frameworks.rate_limit import retry_after_of
from reach_mesh._frameworks.run import FrameworkRun, current_run
from reach_mesh._frameworks.tool_call import ModelTool, model_tools
from reach_mesh._protocol.errors import invalid
from reach_mesh._tools.tool import AsyncTool, Tool

__all__ = ["as_capability", "as_tools"]

_Agent = ChatAgent | Team
_Made = _Agent | Awaitable[_Agent]
_MAKE_ANEW = "an AutoGen agent or team keeps its conversation, so give as_capability a function that makes a new one"

_branches: ContextVar[set[asyncio.Task[Any]]] = ContextVar("reach_mesh.autogen_branches")
"""The asyncio tasks in which the run's agents have called a model."""
_used: WeakValueDictionary[int, _Agent] = WeakValueDictionary()


def as_capability(
    make_agent: Callable[[], _Made] | Callable[[AsyncTask], _Made], **options: Unpack[FrameworkOptions]
) -> CapabilityDefinition:
    """An agent or a team as a capability. `make_agent` makes a new one for each task; they may share a model client."""
    if isinstance(make_agent, ChatAgent | Team):
        raise invalid(_MAKE_ANEW)
    settings = settings_of(options)
    make = maker_of(make_agent, (), "a function that makes an agent or a team")

    async def handle(input: Any, task: AsyncTask) -> Any:
        with FrameworkRun(task, settings) as run:
            agent = checked(await awaited(make(task)), (ChatAgent, Team))
            _adopt(agent, set())
            last = await _converse(agent, run.prompt(await run.context(task), input), run)
        text = last.to_text() if last else ""
        if not settings.has_own_output:
            return {"text": text}
        return last.content if isinstance(last, StructuredMessage) else text

    return definition_of(handle, options)


def as_tools(tools: Iterable[Tool | AsyncTool]) -> list[BaseTool[Any, Any]]:
    """What `mesh.tools()` gives, as AutoGen's tools."""
    return [_MeshTool(tool) for tool in model_tools(tools)]


async def _converse(agent: _Agent, prompt: str, run: FrameworkRun) -> BaseChatMessage | None:
    token = CancellationToken()

    async def listen() -> BaseChatMessage | None:
        _branches.set(branches)
        last = None
        async for event in agent.run_stream(task=prompt, cancellation_token=token, output_task_messages=False):
            if isinstance(event, ModelClientStreamingChunkEvent) and not run.ending:
                run.emit(event.content)
            elif isinstance(event, BaseChatMessage):
                last = event
        return last

    listening = asyncio.create_task(listen())
    branches: set[asyncio.Task[Any]] = {listening}
    try:
        return await asyncio.shield(listening)
    finally:
        # The token alone leaves an agent waiting for ever for a tool that it has canceled, and its team for that agent.
        token.cancel()
        for branch in branches:
            branch.cancel()
        await asyncio.gather(*branches, return_exceptions=True)


def _adopt(part: Any, seen: set[int]) -> None:
    """AutoGen has no hook around a model's call, so the clients of a team, its agents and their tools are wrapped."""
    if id(part) in seen:
        return
    seen.add(id(part))
    if isinstance(part, ChatAgent | Team):
        if id(part) in _used:
            raise invalid(f'"{part.name}" has served a task already; {_MAKE_ANEW}')
        _used[id(part)] = part
    for name, value in list(vars(part).items()):
        if isinstance(value, ChatCompletionClient):
            setattr(part, name, _WatchedClient(value))
        for member in value if isinstance(value, list) else [value]:
            if isinstance(member, ChatAgent | Team) or BaseTool in type(member).__mro__:
                _adopt(member, seen)


class _WatchedClient:
    def __init__(self, client: ChatCompletionClient) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def create(self, *args: Any, **kwargs: Any) -> CreateResult:
        with _round() as charge:
            return charge(await self._client.create(*args, **kwargs))

    async def create_stream(self, *args: Any, **kwargs: Any) -> AsyncGenerator[str | CreateResult, None]:
        with _round() as charge:
            async with aclosing(self._client.create_stream(*args, **kwargs)) as pieces:
                async for piece in pieces:
                    yield charge(piece) if isinstance(piece, CreateResult) else piece


@contextmanager
def _round() -> Iterator[Callable[[CreateResult], CreateResult]]:
    run = current_run.get()
    if run is None:
        yield lambda result: result
        return

    def charge(result: CreateResult) -> CreateResult:
        if not result.cached:
            run.used(result.usage.prompt_tokens, result.usage.completion_tokens)
        return result

    run.begin_round()
    if branch := asyncio.current_task():
        _branches.get().add(branch)
    try:
        yield charge
    except Exception as error:
        # A team passes on only the text of an error.
        if retry := retry_after_of(error):
            run.halt(retry)
        raise


class _Arguments(BaseModel):
    """It checks nothing: the router does, against the capability's own schema."""

    model_config = ConfigDict(extra="allow")


class _MeshTool(BaseTool[_Arguments, Any]):
    def __init__(self, tool: ModelTool) -> None:
        super().__init__(_Arguments, str, tool.definition.name, tool.definition.description)
        self._tool = tool

    @property
    def schema(self) -> ToolSchema:
        return cast(ToolSchema, {**self._tool.definition, "strict": False})

    async def run(self, args: _Arguments, cancellation_token: CancellationToken) -> str:
        call = asyncio.create_task(self._tool.call_async(args.model_extra))
        cancellation_token.link_future(call)
        return await call
