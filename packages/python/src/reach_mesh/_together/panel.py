import random
import time
from collections import Counter

from reach_mesh._connection.in_handler import unless_aborted
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import quote
from reach_mesh._registry.capabilities import capabilities
from reach_mesh._registry.instances import list_instances
from reach_mesh._together.options import MAX_PANEL
from reach_mesh._together.results import Record
from reach_mesh._together.sitting import Sitting
from reach_mesh._values.time import ms_of
from reach_mesh._wire.registry_pb2 import INSTANCE_STATUS_BUSY, INSTANCE_STATUS_IDLE, InstanceFilter

_NO_AGENT = 15.0
_LOOK_AGAIN = 0.25


async def seat_panel(sitting: Sitting, fewest: int) -> Record:
    """Chooses the `agents` who are asked, as soon as `fewest` are live. `leftMs` is what the deadline then leaves."""
    connection, matter = sitting.core.connection, sitting.matter
    capability, deadline, began = matter.capability, matter.deadline, time.monotonic()
    live = await _least_busy_first(sitting)
    if not live and not await capabilities(sitting.core, capability):
        message = f'no agent has registered {quote(capability)}; "reach capabilities" lists what is known'
        raise ReachError("UNKNOWN_CAPABILITY", message)
    while len(live) < fewest:
        if time.monotonic() - began >= min(deadline or _NO_AGENT, _NO_AGENT):
            raise _too_few(capability, live, fewest)
        await unless_aborted(connection, connection.pause(_LOOK_AGAIN))
        if sitting.task and (ending := sitting.task.ending):
            raise ending
        live = await _least_busy_first(sitting)
    if matter.count is None and len(live) > MAX_PANEL:
        message = f"{len(live)} agents offer {quote(capability)}, and at most {MAX_PANEL} can be asked; give a count"
        raise ReachError("TOO_LARGE", message)
    panel: Record = {"agents": sorted(live[: matter.count], key=lambda name: name.encode("utf-16-be"))}
    if deadline:
        panel["leftMs"] = max(1, ms_of(deadline - (time.monotonic() - began)))
    return panel


async def _least_busy_first(sitting: Sitting) -> list[str]:
    wanted = InstanceFilter(
        capability=sitting.matter.capability,
        version=sitting.matter.shared.get("version") or "",
        tags=sitting.matter.shared.get("agent_tags"),
        statuses=[INSTANCE_STATUS_IDLE, INSTANCE_STATUS_BUSY],
    )
    active: Counter[str] = Counter()
    slots: Counter[str] = Counter()
    for instance in await list_instances(sitting.core.connection, wanted):
        active[instance.card.name] += instance.active
        slots[instance.card.name] += instance.card.concurrency
    # Loads are reported only with heartbeats, so equal ones are told apart by chance, or a burst would all go one way.
    return sorted(slots, key=lambda name: (active[name] / slots[name], random.random()))


def _too_few(capability: str, live: list[str], fewest: int) -> ReachError:
    who = f"only {', '.join(map(quote, sorted(live)))} matched" if live else "none is live"
    advice = "start more under other names, since instances of one agent count once, or lower the quorum"
    return ReachError("NO_AGENT", f"it takes {fewest} distinct agent(s) for {quote(capability)}, and {who}; {advice}")
