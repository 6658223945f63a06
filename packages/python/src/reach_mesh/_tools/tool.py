"""What `mesh.tools()` gives, for both sides."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from typing_extensions import Self, Unpack

from reach_mesh._caller.methods import AsyncCalls, Calls
from reach_mesh._caller.task_options import TaskOptions
from reach_mesh._connection.current_span import current_span, within_span
from reach_mesh._connection.current_task import CurrentTask, current_notice, current_task, running_notice, running_task
from reach_mesh._core import Core
from reach_mesh._durable.step_scope import actor_for, attempt_of
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import quote
from reach_mesh._registry.capabilities import CapabilityInfo
from reach_mesh._tools.signature import Arguments, signature_of
from reach_mesh._values import options as rules


class ToolCaller:
    """Calls as whoever listed the tools, since a framework may run one where the context is lost or another task's."""

    def __init__(self, core: Core, namespace: str, defaults: dict[str, Any]) -> None:
        self._core = core
        self._namespace = namespace
        self._defaults = defaults
        self._owner = current_task(namespace)
        self._notice = current_notice(namespace)
        self._span = current_span() if self._owner or self._notice else None

    def __deepcopy__(self, memo: object) -> Self:
        """Frameworks copy their tools, and a copy keeps the connection."""
        return self

    @property
    def actor(self) -> CurrentTask | None:
        if self._owner:
            return actor_for(self._owner)
        return None if self._notice else current_task(self._namespace)

    def call(self, capability: str, input: object, options: TaskOptions) -> Any:
        with self._acting():
            return Calls._over(self._core).call(capability, input, **self._merged(options))

    async def call_async(self, capability: str, input: object, options: TaskOptions) -> Any:
        with self._acting():
            return await AsyncCalls._over(self._core).call(capability, input, **self._merged(options))

    def _merged(self, options: TaskOptions) -> dict[str, Any]:
        return rules.with_defaults(self._defaults, options)

    @property
    def _is_in_another_handler(self) -> bool:
        task, notice = running_task.get(), running_notice.get()
        if task:
            return not self._owner or attempt_of(task) is not attempt_of(self._owner)
        return notice is not None and notice is not self._notice

    @contextmanager
    def _acting(self) -> Iterator[None]:
        # A framework's own span for the tool's call is kept, even on a thread to which it has carried nothing else.
        span = self._span if self._is_in_another_handler or current_span() is None else None
        task, notice = running_task.set(self.actor), running_notice.set(self._notice or running_notice.get())
        try:
            with within_span(span):
                yield
        finally:
            running_task.reset(task)
            running_notice.reset(notice)


class ToolBase(dict[str, Any]):
    """It is the dict of its definition and no more, since model APIs refuse a field that they do not know."""

    def __init__(self, capability: CapabilityInfo, caller: ToolCaller) -> None:
        self._signature = signature = signature_of(capability)
        super().__init__(name=signature.name, description=signature.description, parameters=signature.parameters)
        self._capability = capability
        self._caller = caller

    @property
    def name(self) -> str:
        """It follows from the capability's name alone, and fits every model API: `text.clean` gives `text__clean`."""
        return self._signature.name

    @property
    def description(self) -> str:
        return self._signature.description

    @property
    def parameters(self) -> dict[str, Any]:
        """The input's schema. An input that is not an object is the one parameter `input`."""
        return self._signature.parameters

    @property
    def capability(self) -> CapabilityInfo:
        return self._capability

    def _call(self, args: Arguments, options: TaskOptions) -> Any:
        return self._caller.call(self._capability.name, self._signature.input_from(args), options)

    async def _call_async(self, args: Arguments, options: TaskOptions) -> Any:
        return await self._caller.call_async(self._capability.name, self._signature.input_from(args), options)


class Tool(ToolBase):
    """A capability as a function for a model. As a dict, it is `name`, `description` and `parameters` alone."""

    def call(self, args: Arguments = None, **options: Unpack[TaskOptions]) -> Any:
        """Calls the capability with a model's arguments, as a dict or as JSON text, and gives the output."""
        return self._call(args, options)


class AsyncTool(ToolBase):
    """A capability as a function for a model. As a dict, it is `name`, `description` and `parameters` alone."""

    async def call(self, args: Arguments = None, **options: Unpack[TaskOptions]) -> Any:
        """Calls the capability with a model's arguments, as a dict or as JSON text, and gives the output."""
        return await self._call_async(args, options)


class Tools(list[Tool]):
    def call(self, name: str, args: Arguments = None, **options: Unpack[TaskOptions]) -> Any:
        """Runs the call that a model asks for. A name that is not in this list is `UNKNOWN_CAPABILITY`."""
        return _named(name, self).call(args, **options)


class AsyncTools(list[AsyncTool]):
    async def call(self, name: str, args: Arguments = None, **options: Unpack[TaskOptions]) -> Any:
        """Runs the call that a model asks for. A name that is not in this list is `UNKNOWN_CAPABILITY`."""
        return await _named(name, self).call(args, **options)


T = TypeVar("T", bound=ToolBase)


def _named(name: str, tools: Sequence[T]) -> T:
    rules.text("the tool's name", name)
    for tool in tools:
        if tool.name == name:
            return tool
    nearest = difflib.get_close_matches(name[:128], [tool.name for tool in tools], n=1, cutoff=0)
    advice = f'the nearest is "{nearest[0]}"' if nearest else "none is on offer"
    raise ReachError("UNKNOWN_CAPABILITY", f"there is no tool {quote(name)}; {advice}")
