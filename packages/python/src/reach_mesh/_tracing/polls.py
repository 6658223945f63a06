"""A gathering or a decision is several children of one task, whose keys begin alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reach_mesh._caller.task_info import TaskInfo
from reach_mesh._durable.steps import STEP
from reach_mesh._tracing.nodes import UNDER_WAY, Parts, group_node, name_of, state_under_way
from reach_mesh._tracing.trace import TraceKind, TraceNode, TraceState

_OPENING = "/~panel"


def with_polls(parts: Parts, children: Sequence[TaskInfo]) -> list[TraceNode]:
    """The nodes of a handler's children, where each poll's make one."""
    steps = (child.key or "" for child in children if child.capability == STEP)
    polls: dict[str, dict[str, TaskInfo]] = {key.removesuffix(_OPENING): {} for key in steps if key.endswith(_OPENING)}
    places: list[TaskInfo | str] = []
    for child in children:
        key = start = child.key or ""
        # Both a poll's key and an agent's name may have slashes.
        while (start := start.rpartition("/")[0]) and start not in polls:
            pass
        if not start:
            places.append(child)
            continue
        if not polls[start]:
            places.append(start)
        polls[start][key[len(start) + 1 :]] = child

    def node_of(key: str) -> TraceNode:
        decides = key.startswith("decide-") or "~record" in polls[key] or "~ballots" in polls[key]
        return replace(poll_node(parts, "decide" if decides else "gather", polls[key]), name=name_of(key))

    return [node_of(place) if isinstance(place, str) else parts.grow(place) for place in places]


def poll_node(
    parts: Parts, kind: TraceKind, poll: Mapping[str, TaskInfo], state: TraceState | None = None
) -> TraceNode:
    """`poll` is by an agent's name, or a part that begins with "~". `state` is for whoever knows it better."""
    record = poll.get("~record")
    count = record or poll.get("~ballots")
    invalid = parts.details.invalid_ballots.get(count.id, {}) if count else {}

    def member(part: str, task: TaskInfo) -> TraceNode:
        node = parts.grow(task)
        # A voter's task succeeds whatever it gives.
        error = node.error or (None if part == "~arbiter" else invalid.get(task.agent or ""))
        return replace(node, name=part.removeprefix("~"), error=error)

    children = [member(part, task) for part, task in poll.items() if task.capability != STEP]
    states = {child.state for child in children}
    if state is None:
        if record or "~closed" in poll or (kind == "gather" and states == {"succeeded"}):
            state = "succeeded"
        elif parts.parent.state in UNDER_WAY and (kind == "decide" or not children or states & UNDER_WAY):
            state = state_under_way(children)
        else:
            state = "canceled" if parts.parent.state == "canceled" else "failed"
    node = group_node(kind, state, children, poll.values())
    if record is None:
        return node
    return replace(node, taken="reused" if record.reused_from else None, **parts.details.facts.get(record.id, {}))
