from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments
from reach_mesh._values.presence import number_if_set
from reach_mesh._values.time import time_of
from reach_mesh._wire import profile_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class ProfileFigures:
    """Evidence fades, so its counts are weights and need not be whole. A mean is `None` while nothing is known."""

    attempts: float
    """One that failed on its caller's bad input is not among them."""
    success_rate: float | None
    """From 0 to 1."""
    latency: timedelta | None
    """The mean running time of the attempts that succeeded or timed out."""
    cost: float | None
    """The mean cost of an attempt, as handlers report it."""
    ratings: float
    feedback: float | None
    """The mean of callers' scores, from 0 to 1."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ProfilePairing(ProfileFigures):
    """How an agent has done on work that came after one other agent's."""

    after: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ProbeResult:
    probe: str
    passed: bool
    message: str
    """Why it did not pass."""
    task_id: str
    at: datetime
    expires_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile(ProfileFigures):
    """How one version of an agent has done at one capability."""

    capability: str
    agent: str
    agent_version: str
    verified: bool
    """It has a probe's result that has not expired, and every such result is a pass."""
    probes: list[ProbeResult]
    pairings: list[ProfilePairing]
    """Those with the most evidence first. They are learned only under the strategy `adaptive`."""
    updated_at: datetime


async def profiles(core: Core, *, agent: str | None = None, capability: str | None = None) -> list[Profile]:
    """How well agents have done, by agent, newest version and capability. It lags the tasks by a few seconds."""
    check_arguments("profiles", locals(), {"agent": rules.name, "capability": rules.name})
    request = wire.ListProfilesRequest(agent=agent or "", capability=capability or "")
    listing = pages(core.connection, wire.ProfileService.list_profiles, request)
    return [_to_profile(profile) async for page in listing for profile in page.profiles]


def _to_profile(profile: wire.Profile) -> Profile:
    return Profile(
        **_figures_of(profile.performance),
        capability=profile.performer.capability,
        agent=profile.performer.agent,
        agent_version=profile.performer.agent_version,
        verified=profile.verified,
        probes=[_to_probe_result(result) for result in profile.probes],
        pairings=[ProfilePairing(**_figures_of(it.performance), after=it.upstream_agent) for it in profile.pairings],
        updated_at=time_of(profile.updated_at_ms),
    )


def _figures_of(performance: wire.Performance) -> dict[str, Any]:
    means = {name: number_if_set(performance, name) for name in ("success_rate", "cost", "feedback")}
    latency = timedelta(milliseconds=performance.latency_ms) if performance.HasField("latency_ms") else None
    return {**means, "latency": latency, "attempts": performance.attempts, "ratings": performance.ratings}


def _to_probe_result(result: wire.ProbeResult) -> ProbeResult:
    return ProbeResult(
        probe=result.probe,
        passed=result.passed,
        message=result.message,
        task_id=result.task_id,
        at=time_of(result.at_ms),
        expires_at=time_of(result.expires_at_ms),
    )
