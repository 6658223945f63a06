"""What `gather` and `decide` give. Until then it is JSON, in the shapes that every SDK records in a handler's steps."""

from dataclasses import dataclass
from typing import Any, Literal

Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Reply:
    agent: str
    output: Any


@dataclass(frozen=True, slots=True)
class MissingReply:
    """An agent that was asked, and whose reply does not count."""

    agent: str
    reason: str
    """As in a `ReachError`: `TIMED_OUT` at the deadline, and `CANCELED` if the quorum came first."""
    message: str


@dataclass(frozen=True, slots=True)
class Gathered:
    replies: list[Reply]
    """By agent name."""
    missing: list[MissingReply]
    quorate: bool
    """Whether the quorum was reached."""


@dataclass(frozen=True, slots=True)
class Ballot:
    agent: str
    verdict: str
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class VerdictCount:
    verdict: str
    votes: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    verdict: str
    by: Literal["rule", "vote", "arbiter"]
    reason: str | None
    """The rule's or the arbiter's."""
    arbiter: str | None
    """The arbiter's capability, or the person who answered."""
    tally: list[VerdictCount]
    """The most votes first."""
    ballots: list[Ballot]
    missing: list[MissingReply]
    entry_id: str
    """The `decision` entry in the context hub that holds all this."""


def to_missing(records: list[Record]) -> list[MissingReply]:
    return [MissingReply(it["agent"], it["reason"], it["message"]) for it in records]


def to_decision(record: Record) -> Decision:
    return Decision(
        verdict=record["verdict"],
        by=record["by"],
        reason=record.get("reason"),
        arbiter=record.get("arbiter"),
        tally=[VerdictCount(it["verdict"], it["votes"]) for it in record["tally"]],
        ballots=[Ballot(it["agent"], it["verdict"], it.get("reason")) for it in record["ballots"]],
        missing=to_missing(record["missing"]),
        entry_id=record["entryId"],
    )
