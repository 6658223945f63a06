import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from reach_mesh._protocol.limits import MAX_NAME_BYTES
from reach_mesh._protocol.names import byte_length, cut_text, quote
from reach_mesh._together.poll import missing_for
from reach_mesh._together.results import Record, Reply

_MAX_REASON_BYTES = 4 * 1024
_FORM = '{"verdict": ..., "reason": ...}'


def _folded(verdict: str) -> str:
    """Models write "Approve." and " approve" for the same thing."""
    words = unicodedata.normalize("NFKC", verdict).lower().replace("\ufeff", " ").split()
    return re.sub("[.!。]$", "", " ".join(words))


def _text_of(verdict: object) -> str:
    """A number or a `bool` is spelt as JavaScript spells it, so that voters in any language agree."""
    if isinstance(verdict, int | float):
        return json.dumps(verdict).removesuffix(".0")
    return verdict if isinstance(verdict, str) else ""


def read_opinion(opinion: object, choices: Sequence[str] | None) -> Record | str:
    """Gives the verdict, spelt as in `choices` or else folded, with any reason; or what is wrong with the opinion."""
    given = opinion if isinstance(opinion, dict) else {"verdict": opinion}
    text, reason = _text_of(given.get("verdict")), given.get("reason")
    if byte_length(text) > MAX_NAME_BYTES:
        return f"gave a verdict of over {MAX_NAME_BYTES} bytes; give {_FORM}, with the long part as the reason"
    if not (verdict := _folded(text)):
        return f"gave no verdict; give a string, or {_FORM}"
    if choices:
        fitting = [it for it in choices if it == text] or [it for it in choices if _folded(it) == verdict]
        if not fitting:
            return f"gave the verdict {quote(text)}, and the choices are {', '.join(map(quote, choices))}"
        verdict = fitting[0]
    return {"verdict": verdict} | ({"reason": cut_text(reason, _MAX_REASON_BYTES)} if isinstance(reason, str) else {})


def count_ballots(replies: list[Reply], missing: list[Record], choices: Sequence[str] | None) -> Record:
    """Gives the vote: its `tally`, `ballots` and `missing`."""
    ballots, invalid = [], []
    for reply in replies:
        ballot = read_opinion(reply.output, choices)
        if isinstance(ballot, str):
            invalid.append(missing_for(reply.agent, "INVALID_OUTPUT", f"it {ballot}"))
        else:
            ballots.append({"agent": reply.agent, **ballot})
    counts = Counter(ballot["verdict"] for ballot in ballots).most_common()
    tally = [{"verdict": verdict, "votes": votes} for verdict, votes in counts]
    return {"tally": tally, "ballots": ballots, "missing": missing + invalid}


def leaders(vote: Record) -> list[str]:
    """The verdicts with the most votes."""
    return [count["verdict"] for count in vote["tally"] if count["votes"] == vote["tally"][0]["votes"]]


def describe_tally(vote: Record) -> str:
    counts = [f"{count['votes']} for {quote(count['verdict'])}" for count in vote["tally"]]
    return ", ".join([*counts, f"{len(vote['missing'])} missing"] if vote["missing"] else counts)
