"""`mesh.tools()` and `mesh.find()`, for both sides."""

from typing_extensions import Unpack

from reach_mesh._caller.task_options import SHARED_RULES, UnroutedOptions
from reach_mesh._connection.connection import Connection
from reach_mesh._connection.current_task import current_stand_ins
from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._registry.capabilities import CapabilityInfo, to_capability_info
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._tools.filter import FILTER_RULES, CapabilityFilter, filter_message
from reach_mesh._tools.find import find
from reach_mesh._tools.tool import AsyncTool, AsyncTools, Tool, ToolCaller, Tools
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import listed
from reach_mesh._wire.catalog_pb2 import CatalogService, ListCallableRequest


class ToolsOptions(CapabilityFilter, UnroutedOptions, total=False):
    """Which capabilities to offer. The other options are the defaults of each call."""


_RULES: rules.Rules = {
    **{option: rule for option, rule in SHARED_RULES.items() if option in UnroutedOptions.__optional_keys__},
    **FILTER_RULES,
}


class Tooling(Facade):
    find = blocking(find)

    def tools(self, **options: Unpack[ToolsOptions]) -> Tools:
        """The capabilities that the caller may call, as function-calling definitions that can run a model's calls."""
        run = run_blocking if current_stand_ins() else self._core.run_blocking
        capabilities, caller = run(lambda: _list(self._core, options))
        return Tools(Tool(capability, caller) for capability in capabilities)


class AsyncTooling(Facade):
    find = awaitable(find)

    async def tools(self, **options: Unpack[ToolsOptions]) -> AsyncTools:
        """The capabilities that the caller may call, as function-calling definitions that can run a model's calls."""
        run = run_async if current_stand_ins() else self._core.run_async
        capabilities, caller = await run(lambda: _list(self._core, options))
        return AsyncTools(AsyncTool(capability, caller) for capability in capabilities)


async def _list(core: Core, options: ToolsOptions) -> tuple[list[CapabilityInfo], ToolCaller]:
    rules.check_options("tools", options, _RULES)
    defaults = {option: value for option, value in options.items() if option not in FILTER_RULES}
    if stand_ins := current_stand_ins():
        only = options.get("only")
        offered = stand_ins.offered(None if only is None else listed(only), listed(options.get("except_")))
        return offered, ToolCaller(core, "", defaults)
    return await _callable(core.connection, options), ToolCaller(core, core.connection.namespace, defaults)


async def _callable(connection: Connection, given: CapabilityFilter) -> list[CapabilityInfo]:
    wanted = filter_message(connection, given)
    if wanted is None:
        return []
    request = ListCallableRequest(filter=wanted)
    return [
        to_capability_info(capability)
        async for page in pages(connection, CatalogService.list_callable, request, principal=connection.author())
        for capability in page.capabilities
    ]
