from dataclasses import dataclass
from datetime import datetime, timedelta

from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments
from reach_mesh._values.time import time_of
from reach_mesh._wire import surge_pb2 as wire
from reach_mesh._wire.surge_pb2 import SurgeService


@dataclass(frozen=True, slots=True, kw_only=True)
class Surge:
    """A caller's passing its own learned rate for a capability."""

    caller: str
    capability: str
    at: datetime
    """When it was noticed."""
    calls: int
    """Those that it had made by then in one `window`."""
    usual_calls: float
    window: timedelta


async def held_callers(core: Core) -> list[Surge]:
    """The callers whose tasks wait because of a surge, oldest first."""
    held = await core.connection.unary(SurgeService.list_held_callers, wire.ListHeldCallersRequest())
    return [_to_surge(surge) for surge in held.surges]


async def release_caller(core: Core, caller: str, *, capability: str | None = None) -> list[Surge]:
    """Lets a held caller's tasks go on, and has the mesh learn its rate afresh. It gives the surges that it ended."""
    rules.name("the caller", caller)
    check_arguments("release_caller", locals(), {"capability": rules.name})
    request = wire.ReleaseCallerRequest(caller=caller, capability=capability or "")
    return [_to_surge(surge) for surge in (await core.connection.unary(SurgeService.release_caller, request)).surges]


def _to_surge(surge: wire.Surge) -> Surge:
    return Surge(
        caller=surge.caller,
        capability=surge.capability,
        at=time_of(surge.at_ms),
        calls=surge.calls,
        usual_calls=surge.usual_calls,
        window=timedelta(milliseconds=surge.window_ms),
    )
