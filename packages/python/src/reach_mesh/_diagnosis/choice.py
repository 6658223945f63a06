from dataclasses import dataclass
from datetime import datetime

from reach_mesh._values.presence import number_if_set
from reach_mesh._values.time import time_if_set
from reach_mesh._wire import diagnosis_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    instance: str | None
    """`None` for an agent that has no live instance."""
    agent: str
    version: str
    """Of the capability."""
    score: float | None
    """The lowest wins under "least_active", "lowest_latency" and "load", and otherwise the highest."""
    chosen: bool
    """It ran, or runs, the latest attempt."""
    excluded: bool
    """It could not have the task, even with a free slot."""
    note: str
    """For people: why it was excluded or passed over, or what its score is made of."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RoutingChoice:
    """How an instance is chosen for a task, or was for its latest attempt."""

    strategy: str
    at: datetime | None
    """When it was made. `None` if these are the candidates as they stand now."""
    candidates: list[Candidate]
    """The best first, and the excluded last. At most 20."""
    omitted: int
    """How many more there are, or were."""


def to_choice(choice: wire.Choice) -> RoutingChoice:
    return RoutingChoice(
        strategy=choice.strategy,
        at=time_if_set(choice.at_ms),
        candidates=[_to_candidate(candidate) for candidate in choice.candidates],
        omitted=choice.omitted,
    )


def _to_candidate(candidate: wire.Candidate) -> Candidate:
    return Candidate(
        instance=candidate.instance or None,
        agent=candidate.agent,
        version=candidate.version,
        score=number_if_set(candidate, "score"),
        chosen=candidate.chosen,
        excluded=candidate.excluded,
        note=candidate.note,
    )
