"""`mesh.serve`."""

from typing_extensions import Unpack

from reach_mesh._agent.agent import Agent, AsyncAgent
from reach_mesh._agent.definition import AGENT_RULES, AgentOptions
from reach_mesh._agent.host import Host
from reach_mesh._agent.mesh_agent import MeshAgent
from reach_mesh._agent.served import Served
from reach_mesh._agent.sigterm import sigterm
from reach_mesh._connection.current_task import refuse_under_test
from reach_mesh._core import Core
from reach_mesh._facade import Facade
from reach_mesh._notices.broadcasts import broadcasts_for
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._runtime.loop import post
from reach_mesh._values import options as rules


class Serving(Facade):
    def serve(self, name: str | MeshAgent, **options: Unpack[AgentOptions]) -> Agent:
        """Serves a `MeshAgent`, or the `capabilities` under a name. It returns once that can be called on any router.

        Plain handlers run on threads, and async ones on a loop that has a thread of its own.
        """
        served, drains_on_sigterm = _prepare(self._core, name, options, Host())
        run_blocking(self._core.open)
        try:
            if drains_on_sigterm:
                sigterm.add(served)
            run_blocking(served.open)
        except BaseException:
            post(lambda: served.dismiss("closed"))
            raise
        return Agent(served)


class AsyncServing(Facade):
    async def serve(self, name: str | MeshAgent, **options: Unpack[AgentOptions]) -> AsyncAgent:
        """Serves a `MeshAgent`, or the `capabilities` under a name. It returns once that can be called on any router.

        Async handlers run on this loop, and plain ones on threads.
        """
        served, drains_on_sigterm = _prepare(self._core, name, options, Host.here())
        await run_async(self._core.open)
        try:
            if drains_on_sigterm:
                sigterm.add(served)
            await run_async(served.open)
        except BaseException:
            post(lambda: served.dismiss("closed"))
            raise
        return AsyncAgent(served)


def _prepare(core: Core, given: str | MeshAgent, options: AgentOptions, host: Host) -> tuple[Served, bool]:
    refuse_under_test()
    agent = given if isinstance(given, MeshAgent) else MeshAgent(given)
    rules.check_options("serve", options, AGENT_RULES)
    merged = agent._options.copy()
    merged.update({option: value for option, value in options.items() if value is not None})  # type: ignore[typeddict-item]
    served = Served(core, agent.name, merged, host)
    if on_broadcast := merged.get("on_broadcast"):
        served.companions.append(broadcasts_for(core.connection, host, on_broadcast, served.report))
    return served, merged.get("drain_on_sigterm") is not False
