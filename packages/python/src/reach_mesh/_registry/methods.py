"""Who is there, what they can do and how well, for both sides."""

from reach_mesh._facade import Facade, async_stream, awaitable, blocking, blocking_stream
from reach_mesh._registry.capabilities import capabilities, forget_capability
from reach_mesh._registry.instances import agents, watch_agents
from reach_mesh._registry.profiles import profiles


class Listing(Facade):
    agents = blocking(agents)
    watch_agents = blocking_stream(watch_agents)
    capabilities = blocking(capabilities)
    forget_capability = blocking(forget_capability)
    profiles = blocking(profiles)


class AsyncListing(Facade):
    agents = awaitable(agents)
    watch_agents = async_stream(watch_agents)
    capabilities = awaitable(capabilities)
    forget_capability = awaitable(forget_capability)
    profiles = awaitable(profiles)
