from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from typing_extensions import Unpack

from reach_mesh._core import Core
from reach_mesh._protocol.errors import invalid
from reach_mesh._values import options as rules
from reach_mesh._values.time import time_of
from reach_mesh._wire import operator_pb2 as wire
from reach_mesh._wire.operator_pb2 import OperatorService


class PauseTarget(TypedDict, total=False):
    """Just one of these."""

    capability: str
    agent: str
    trace: str
    """Its id, or that of any task in it."""
    everything: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Pause:
    target: PauseTarget
    """As in `mesh.resume(**pause.target)`."""
    paused_by: str
    paused_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class PauseOutcome(Pause):
    changed: bool
    """`False` if it was paused already."""
    warnings: list[str]
    """That no agent has this name, or offers this capability. The pause holds for one that comes later."""


@dataclass(frozen=True, slots=True)
class ResumeOutcome:
    ended: Pause | None
    """`None` if the target was not paused."""
    still_held_by: list[Pause]
    """The other pauses that are known to hold some or all of the target's work."""


_RULES = {
    "capability": rules.name,
    "agent": rules.name,
    "trace": rules.an_id,
    "everything": rules.rule("True", lambda value: value is True),
}


async def pause(core: Core, **target: Unpack[PauseTarget]) -> PauseOutcome:
    """Once it returns, no router gives an agent work for the target. What runs goes on, and submits are stored."""
    made = await core.connection.unary(OperatorService.pause, wire.PauseRequest(target=_to_target("pause", target)))
    return PauseOutcome(**_facts_of(made.pause), changed=made.changed, warnings=list(made.warnings))


async def resume(core: Core, **target: Unpack[PauseTarget]) -> ResumeOutcome:
    """Ends the pause on exactly this target."""
    done = await core.connection.unary(OperatorService.resume, wire.ResumeRequest(target=_to_target("resume", target)))
    ended = Pause(**_facts_of(done.ended)) if done.HasField("ended") else None
    return ResumeOutcome(ended, [Pause(**_facts_of(other)) for other in done.still_held_by])


async def pauses(core: Core) -> list[Pause]:
    """Oldest first."""
    found = await core.connection.unary(OperatorService.list_pauses, wire.ListPausesRequest())
    return [Pause(**_facts_of(one)) for one in found.pauses]


def _to_target(owner: str, target: PauseTarget) -> wire.PauseTarget:
    rules.check_options(owner, target, _RULES)
    given: dict[str, Any] = {kind: value for kind, value in target.items() if value is not None}
    if len(given) != 1:
        raise invalid(f"{owner} needs just one of: capability, agent, trace, or everything=True")
    return wire.PauseTarget(**given)


def _facts_of(pause: wire.Pause) -> dict[str, Any]:
    target = {field.name: value for field, value in pause.target.ListFields()}
    return {"target": target, "paused_by": pause.paused_by, "paused_at": time_of(pause.paused_at_ms)}
