from typing import Any, Literal

from reach_mesh._durable.ask import ASK, Asking
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import cut_text, quote
from reach_mesh._together.ballots import describe_tally, leaders, read_opinion
from reach_mesh._together.matter import Matter, joined
from reach_mesh._together.results import Record
from reach_mesh._together.sitting import Sitting

Impasse = Literal["tie", "no_quorum"]
"""Why a vote did not decide."""

_MAX_EXCERPT_BYTES = 4 * 1024
_INHERITED = ("context", "project", "labels", "priority", "allow", "trace_context")
_ANY_VERDICT = {"type": "string", "pattern": "[^\\s.!。]", "maxLength": 64}


async def arbitrate(sitting: Sitting, vote: Record, impasse: Impasse) -> Record:
    matter = sitting.matter
    arbiter: Any = matter.arbiter
    if arbiter is None:
        message = f"{_describe(matter, vote, impasse)}; give it an arbiter"
        raise ReachError("REJECTED", message, code=impasse, details=vote)
    choices = matter.choices or (leaders(vote) if impasse == "tie" else None)
    key = sitting.key_of("~arbiter")
    if who := arbiter.get("capability"):
        about = {"capability": matter.capability, "impasse": impasse, "input": matter.input, "notes": matter.notes}
        options = {option: matter.shared[option] for option in _INHERITED if option in matter.shared}
        opinion = await sitting.call(who, joined({**about, "choices": choices, **vote}), {**options, "key": key})
    else:
        asking = Asking(_question_of(matter, vote, impasse), {"enum": choices} if choices else _ANY_VERDICT, arbiter)
        answer = await sitting.call(ASK, asking.input, {"key": key})
        opinion, who = answer["value"], answer["by"]
    verdict = read_opinion(opinion, choices)
    if isinstance(verdict, str):
        raise ReachError("INVALID_OUTPUT", f"the arbiter {quote(who)} {verdict}")
    return {**verdict, "arbiter": who}


def _describe(matter: Matter, vote: Record, impasse: Impasse) -> str:
    fault = "is tied" if impasse == "tie" else "has no quorum"
    return f"the vote on {quote(matter.capability)} {fault}: {describe_tally(vote)}"


def _question_of(matter: Matter, vote: Record, impasse: Impasse) -> str:
    lines = [f"Which verdict should stand? So far {_describe(matter, vote, impasse)}."]
    lines.append(f"Input: {_excerpt(matter.input.text)}")
    if matter.notes:
        lines.append(f"Notes: {_excerpt(matter.notes.text)}")
    for ballot in vote["ballots"]:
        reason = f" ({ballot['reason']})" if ballot.get("reason") else ""
        lines.append(f"{ballot['agent']}: {ballot['verdict']}{reason}")
    lines += (f"{one['agent']}: no ballot ({one['reason']})" for one in vote["missing"])
    return "\n".join(lines)


def _excerpt(text: str) -> str:
    kept = cut_text(text, _MAX_EXCERPT_BYTES)
    return text if kept == text else f"{kept}…"
