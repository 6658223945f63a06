from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypedDict

from reach_mesh._caller.task_options import TASK_RULES, Delivery, HasId, Priority
from reach_mesh._protocol.errors import invalid
from reach_mesh._values import options as rules
from reach_mesh._values.budget import Budget
from reach_mesh._values.time import Duration

MAX_PANEL = 100

DecisionRule = Callable[[Any], object]
"""Plain or async. It gives a verdict, or `{"verdict": ..., "reason": ...}`, or `None` to leave the matter open."""


class GatherOptions(TypedDict, total=False):
    """After the first three come those of `TaskOptions` that can hold for each agent's task alike."""

    count: int | None
    """How many distinct agents to ask, the least busy first. By default all that match."""
    quorum: int | None
    """For `gather`, the replies at which it returns: by default all. For `decide`, the valid ballots that it needs."""
    deadline: Duration | None
    """After this long, the replies that have come are all that count."""
    agent_tags: Sequence[str] | None
    version: str | None
    priority: Priority | None
    delay: Duration | None
    depends_on: Sequence[str | HasId] | None
    delivery: Delivery | None
    on_stored: Callable[[str], object] | None
    max_attempts: int | None
    backoff: Duration | None
    timeout: Duration | None
    idle_timeout: Duration | None
    context: str | None
    project: str | None
    labels: Mapping[str, str] | None
    budget: Budget | None
    allow: Sequence[str] | None
    detached: bool | None
    trace_context: Mapping[str, Any] | None
    key: str | None


class Arbiter(TypedDict, total=False):
    """An agent if it has `capability`, and otherwise a person."""

    capability: str
    approvers: Collection[str] | None
    timeout: Duration | None


class DecideOptions(GatherOptions, total=False):
    rules: Sequence[DecisionRule] | None
    """Asked in order, before any agent, on the caller's thread or loop. The first that gives a verdict decides."""
    choices: Sequence[str] | None
    """The verdicts that may be given. By default any."""
    arbiter: Arbiter | None
    """Decides on a tie, or with no quorum, which is by default more than half of the voters."""
    notes: object
    """Any JSON value, for the arbiter alone."""


SHARED = GatherOptions.__optional_keys__ & TASK_RULES.keys()
"""The options that each agent's task is given."""

_duration = rules.duration(0.001)


def _arbiter(what: str, value: Any) -> None:
    rules.record(what, value)
    if "capability" in value:
        rules.name(f"the capability in {what}", value["capability"])
        rules.check_options("an arbiter that is an agent", value, {"capability": rules.name})
    else:
        rules.check_options("an arbiter", value, {"approvers": rules.list_of(rules.name), "timeout": _duration})


_GATHER_RULES: rules.Rules = {
    **{option: TASK_RULES[option] for option in sorted(SHARED)},
    "count": rules.integer(1, MAX_PANEL),
    "quorum": rules.integer(1, MAX_PANEL),
    "deadline": _duration,
}
_DECIDE_RULES: rules.Rules = {
    **_GATHER_RULES,
    "rules": rules.list_of(rules.callback),
    "choices": rules.list_of(rules.name, MAX_PANEL),
    "arbiter": _arbiter,
    "notes": rules.anything,
}


def check_poll(kind: str, capability: str, options: Mapping[str, Any]) -> None:
    rules.name("the capability", capability)
    for option in options:
        if option in TASK_RULES and option not in SHARED:
            advice = 'choose the agents with "agent_tags", "version" and "count", and bound the time with "deadline"'
            raise invalid(f'{kind} starts a task for each agent, so it has no option "{option}"; {advice}')
    rules.check_options(kind, options, _GATHER_RULES if kind == "gather" else _DECIDE_RULES)
    count, quorum, choices = options.get("count") or MAX_PANEL, options.get("quorum") or 1, options.get("choices")
    if quorum > count:
        raise invalid(f"a quorum of {quorum} cannot be reached by a count of {count}")
    if choices is not None and not choices:
        raise invalid('option "choices" of decide is empty; leave it out to allow any verdict')
