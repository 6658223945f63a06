from reach_mesh._together.panel import seat_panel
from reach_mesh._together.poll import Poll
from reach_mesh._together.results import Gathered, to_missing
from reach_mesh._together.sitting import Sitting


async def gather(sitting: Sitting) -> Gathered:
    matter = sitting.matter
    panel = await sitting.step("~panel", lambda: seat_panel(sitting, matter.quorum or matter.count or 1))
    enough = matter.quorum or len(panel["agents"])

    if left_out := await sitting.recall("~closed"):
        absent = {one["agent"] for one in left_out}
        repliers = [agent for agent in panel["agents"] if agent not in absent]
        with Poll(sitting, {**panel, "agents": repliers}, matter.shared) as poll:
            replies, missing = await poll.closed()
        return Gathered(replies, to_missing(left_out + missing), quorate=not missing)

    with Poll(sitting, panel, matter.shared, enough) as poll:
        replies, missing = await poll.closed()
        quorate = len(replies) >= enough
        # Who came first is recorded before the rest are cancelled. A shortfall is not, so a retry asks them again.
        if quorate and missing:
            await sitting.record("~closed", missing)
    return Gathered(replies, to_missing(missing), quorate)
