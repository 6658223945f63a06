"""`mesh.tools()`, for both sides."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import Unpack

from reach_mesh._caller.task_options import SHARED_RULES, UnroutedOptions
from reach_mesh._connection.current_task import current_notice, current_stand_ins
from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._facade import Facade
from reach_mesh._registry.capabilities import CapabilityInfo, to_capability_info
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._tools.tool import AsyncTool, AsyncTools, Tool, ToolCaller, Tools
from reach_mesh._values import options as rules
from reach_mesh._wire.catalog_pb2 import CatalogService, ListCallableRequest

Patterns = str | Sequence[str] | None


class ToolsOptions(UnroutedOptions, total=False):
    """Which capabilities to offer. The other options are the defaults of each call."""

    only: Patterns
    """Patterns such as `order.*`, of which a capability must match one."""
    except_: Patterns
    """Patterns of which it must match none."""
    offline: bool | None
    """Also those that no instance has offered for a lease (15 s)."""


_RULES: rules.Rules = {
    **{option: rule for option, rule in SHARED_RULES.items() if option in UnroutedOptions.__optional_keys__},
    "only": rules.one_or_more(rules.name),
    "except_": rules.one_or_more(rules.name),
    "offline": rules.flag,
}


class Tooling(Facade):
    def tools(self, **options: Unpack[ToolsOptions]) -> Tools:
        """The capabilities that the caller may call, as function-calling definitions that can run a model's calls."""
        run = run_blocking if current_stand_ins() else self._core.run_blocking
        capabilities, caller = run(lambda: _list(self._core, options))
        return Tools(Tool(capability, caller) for capability in capabilities)


class AsyncTooling(Facade):
    async def tools(self, **options: Unpack[ToolsOptions]) -> AsyncTools:
        """The capabilities that the caller may call, as function-calling definitions that can run a model's calls."""
        run = run_async if current_stand_ins() else self._core.run_async
        capabilities, caller = await run(lambda: _list(self._core, options))
        return AsyncTools(AsyncTool(capability, caller) for capability in capabilities)


async def _list(core: Core, options: ToolsOptions) -> tuple[list[CapabilityInfo], ToolCaller]:
    rules.check_options("tools", options, _RULES)
    rest: dict[str, Any] = dict(options)
    only, except_, offline = (rest.pop(option, None) for option in ("only", "except_", "offline"))
    if stand_ins := current_stand_ins():
        return stand_ins.offered(None if only is None else _listed(only), _listed(except_)), ToolCaller(core, "", rest)
    return await _callable(core, only, except_, offline), ToolCaller(core, core.connection.namespace, rest)


def _listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns or ())


async def _callable(core: Core, only: Patterns, except_: Patterns, offline: bool | None) -> list[CapabilityInfo]:
    # On the wire no pattern means every name, and here an empty list must not.
    if only is not None and not only:
        return []
    connection, request = core.connection, ListCallableRequest()
    request.filter.offline = bool(offline)
    for field, patterns in (("only", only), ("except", except_)):
        getattr(request.filter, field).extend(_listed(patterns))
    notice = current_notice(connection.namespace)
    if notice and notice.in_chain:
        request.filter.origin.notice_id = notice.id
    elif connection.script_task_id:
        request.filter.origin.task_id = connection.script_task_id
    return [
        to_capability_info(capability)
        async for page in pages(connection, CatalogService.list_callable, request, principal=connection.author())
        for capability in page.capabilities
    ]
