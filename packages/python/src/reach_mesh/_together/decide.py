from reach_mesh._context.entry_draft import EntryDraft
from reach_mesh._context.writer import EntryWriter
from reach_mesh._protocol.errors import invalid
from reach_mesh._protocol.names import cut_text, quote
from reach_mesh._together.arbiter import arbitrate
from reach_mesh._together.ballots import count_ballots, describe_tally, leaders, read_opinion
from reach_mesh._together.matter import joined
from reach_mesh._together.panel import seat_panel
from reach_mesh._together.poll import Poll
from reach_mesh._together.results import Decision, Record, to_decision
from reach_mesh._together.sitting import Sitting
from reach_mesh._values.arguments import listed

_MAX_KEPT_INPUT_BYTES = 64 * 1024
"""A decision is kept for ever by default, so a large input stays with the voters' tasks."""
_MAX_SUMMARY_BYTES = 1024


def _majority_of(voters: int) -> int:
    return voters // 2 + 1


async def decide(sitting: Sitting) -> Decision:
    if recorded := await sitting.recall("~record"):
        return to_decision(recorded)
    opening = await sitting.step("~panel", lambda: _open(sitting))
    if "verdict" in opening:
        outcome = {**opening, "by": "rule", "tally": [], "ballots": [], "missing": []}
    else:
        outcome = await _put_to_vote(sitting, opening)
    return to_decision(await sitting.step("~record", lambda: _write_down(sitting, outcome)))


async def _open(sitting: Sitting) -> Record:
    """Gives a rule's verdict, or else the panel."""
    matter = sitting.matter
    for number, rule in enumerate(matter.rules, 1):
        # So that `too_large and "reject"` can be a rule.
        if opinion := await rule():
            verdict = read_opinion(opinion, matter.choices)
            if isinstance(verdict, str):
                raise invalid(f"rule {number} of decide {verdict}")
            return verdict
    return await seat_panel(sitting, matter.quorum or _majority_of(matter.count or 1))


async def _put_to_vote(sitting: Sitting, panel: Record) -> Record:
    matter = sitting.matter
    if not (vote := await sitting.recall("~ballots")):
        # The caller's context holds the author's notes, and after an earlier round the others' ballots.
        with Poll(sitting, panel, {**matter.shared, "context": None}) as poll:
            vote = count_ballots(*await poll.closed(), matter.choices)
    quorate = len(vote["ballots"]) >= (matter.quorum or _majority_of(matter.count or len(panel["agents"])))
    if quorate and len(first := leaders(vote)) == 1:
        return {"verdict": first[0], "by": "vote", **vote}
    # The arbiter must be asked the same on every replay. With none, a retry asks the missing voters again.
    if matter.arbiter is not None:
        await sitting.record("~ballots", vote)
    return {**await arbitrate(sitting, vote, "tie" if quorate else "no_quorum"), "by": "arbiter", **vote}


async def _write_down(sitting: Sitting, outcome: Record) -> Record:
    capability, input, shared = sitting.matter.capability, sitting.matter.input, sitting.matter.shared
    who = quote(outcome["arbiter"]) if "arbiter" in outcome else "vote"
    how = "by a rule" if outcome["by"] == "rule" else f"by {who} ({describe_tally(outcome)})"
    why = f": {outcome['reason']}" if outcome.get("reason") else ""
    is_small = not input.attachments and input.size <= _MAX_KEPT_INPUT_BYTES
    options = {
        "type": "decision",
        "summary": cut_text(f"{capability}: {outcome['verdict']}, {how}{why}", _MAX_SUMMARY_BYTES).replace("\0", ""),
        "parents": listed(shared["context"]) if "context" in shared else None,
        "project": shared.get("project"),
        "key": sitting.key_of("~record"),
        "detached": sitting.task is None,
    }
    content = joined({"capability": capability, "input": input if is_small else None, **outcome})
    entry = await sitting.core.part(EntryWriter).write(EntryDraft(content, options))
    return {**outcome, "entryId": entry.id}
