import asyncio
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

from typing_extensions import Unpack

from reach_mesh._agent.card import define
from reach_mesh._agent.decorated import note_schemas
from reach_mesh._agent.definition import AGENT_RULES, AgentOptions, CapabilityDefinition, CapabilityOptions, Handler
from reach_mesh._agent.served import CloseReason
from reach_mesh._connection.settings import ConnectOptions
from reach_mesh._protocol.errors import invalid, log
from reach_mesh._protocol.names import quote
from reach_mesh._values import options as rules

if TYPE_CHECKING:
    from reach_mesh._agent.agent import Agent, AsyncAgent

H = TypeVar("H", bound=Handler | CapabilityDefinition)


class MeshAgent:
    """An agent's name, card and handlers. `run` serves it until the process is told to stop; `mesh.serve` takes it too.

    Instances with the same name are one agent, so running the same program twice scales it out.
    """

    __module__ = "reach_mesh"

    def __init__(self, name: str, **options: Unpack[AgentOptions]) -> None:
        rules.name("an agent's name", name)
        if misplaced := sorted(options.keys() & {"url", *ConnectOptions.__optional_keys__}):
            raise invalid(f'option "{misplaced[0]}" belongs to the connection; pass it to run(), or to Mesh()')
        rules.check_options("an agent", options, AGENT_RULES)
        self.name = name
        self._capabilities = {it: define(it, given) for it, given in (options.get("capabilities") or {}).items()}
        self._options: AgentOptions = {**options, "capabilities": self._capabilities}

    def __repr__(self) -> str:
        return f"<MeshAgent {self.name!r} with {list(self._capabilities)}>"

    @property
    def capabilities(self) -> Mapping[str, CapabilityDefinition]:
        """By name, as `update` takes them."""
        return MappingProxyType(self._capabilities)

    def capability(self, name: str, **options: Unpack[CapabilityOptions]) -> Callable[[H], H]:
        """Offers the function that it decorates, plain or async, and leaves that as it is.

        Its annotations are the capability's schemas, and its docstring is the description. It also takes a
        definition, such as `as_capability` gives.
        """
        if callable(name):
            raise invalid('agent.capability needs a name, as in @agent.capability("text.clean")')

        def offer(handler: H) -> H:
            given: Any = (
                rules.with_defaults(handler, options)
                if isinstance(handler, Mapping)
                else {**options, "handler": handler}
            )
            definition = define(name, given)
            if name in self._capabilities:
                raise invalid(f"agent {quote(self.name)} offers {quote(name)} already; give this one another name")
            self._capabilities[name] = definition
            note_schemas(handler, options)
            return handler

        return offer

    def run(
        self,
        url: str | Sequence[str] | None = None,
        *,
        on_ready: "Callable[[Agent], object] | None" = None,
        **options: Unpack[ConnectOptions],
    ) -> CloseReason:
        """Connects, and serves until SIGTERM, Ctrl-C or `reach drain`. It then drains, and says why it left.

        `on_ready` is called once the agent can be called. It raises if the mesh will not have it, at any time.
        """
        from reach_mesh._mesh import Mesh

        if _has_running_loop():
            raise invalid("agent.run() would block this event loop; use `await agent.run_async()`")
        rules.check_options("run", {"on_ready": on_ready}, {"on_ready": rules.callback})
        with Mesh(url, **options) as mesh:
            agent = mesh.serve(self)
            try:
                agent.wait_closed(0)  # From now on, SIGTERM leaves the ending to this.
                log.info("agent %s is ready, as instance %s", quote(self.name), agent.id)
                if on_ready:
                    on_ready(agent)
                return _unless_refused(agent, agent.wait_closed())
            except KeyboardInterrupt:
                try:
                    log.warning("agent %s is finishing its tasks; Ctrl-C again hands them back", quote(self.name))
                    agent.close()
                except KeyboardInterrupt:
                    agent.close(timeout=0)
                return agent.wait_closed()

    async def run_async(
        self,
        url: str | Sequence[str] | None = None,
        *,
        on_ready: "Callable[[AsyncAgent], object] | None" = None,
        **options: Unpack[ConnectOptions],
    ) -> CloseReason:
        """As `run`, with its async handlers on this loop. Cancelling it drains the agent."""
        from reach_mesh._mesh import AsyncMesh

        rules.check_options("run_async", {"on_ready": on_ready}, {"on_ready": rules.callback})
        async with AsyncMesh(url, **options) as mesh:
            agent = await mesh.serve(self)
            await agent.wait_closed(0)  # As in `run`.
            log.info("agent %s is ready, as instance %s", quote(self.name), agent.id)
            if on_ready and asyncio.iscoroutine(pending := on_ready(agent)):
                await pending
            return _unless_refused(agent, await agent.wait_closed())


def _unless_refused(agent: "Agent | AsyncAgent", reason: CloseReason) -> CloseReason:
    """So that the process ends as a failure."""
    if reason == "refused" and agent._served.refusal:
        raise agent._served.refusal
    return reason


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
