"""The state of each step of a workflow's run, from the tasks and marks that it has left."""

from collections.abc import Sequence
from dataclasses import replace

from reach_mesh._caller.task_info import TaskInfo
from reach_mesh._durable.steps import STEP
from reach_mesh._tracing.nodes import FAILED, UNDER_WAY, Parts, group_node, state_under_way, sum_usage, task_node
from reach_mesh._tracing.polls import poll_node
from reach_mesh._tracing.run_layout import Outline, Slot, Slots, StepOutline, place
from reach_mesh._tracing.trace import TraceError, TraceNode, TraceState

_FAILED_CHECK_KEY = "~output/~failed"
_PLAIN_CALL = StepOutline("task")


def steps_of_run(parts: Parts, outline: Outline, children: Sequence[TaskInfo]) -> list[TraceNode]:
    """A run's steps in the order of its file, then whatever else it led to, without its records of its own work."""
    slots: Slots = {}
    others: list[TraceNode] = []
    for key, task in parts.details.joined.get(parts.parent.id, {}).items():
        place(outline, slots, key, task)
    for child in children:
        if child.key is not None and place(outline, slots, child.key, child):
            continue
        if child.capability != STEP:
            others.append(parts.grow(child))
        elif child.key == _FAILED_CHECK_KEY:
            others.append(replace(group_node("check", "failed", [], [child]), **parts.details.facts.get(child.id, {})))
    return _block_nodes(parts, outline, slots, parts.parent.state in UNDER_WAY) + others


def _block_nodes(parts: Parts, outline: Outline, slots: Slots, open: bool) -> list[TraceNode]:
    """`open` says whether steps may yet start."""
    nodes = []
    for id, step in outline.items():
        if slot := slots.get(id):
            node = (
                _items_node(parts, id, step, slot, open) if step.has_items else _with_sequels(parts, step, slot, open)
            )
        elif parts.truncated:
            continue
        else:
            node = group_node("forEach" if step.has_items else step.kind, "pending" if open else "not_run", [])
        nodes.append(replace(_named(node, id, step), declared=True, needs=list(step.needs)))
    return nodes


def _named(node: TraceNode, name: str, step: StepOutline) -> TraceNode:
    return replace(node, name=name, capability=node.capability or step.capability)


def _items_node(parts: Parts, id: str, step: StepOutline, slot: Slot, open: bool) -> TraceNode:
    items = [_named(_with_sequels(parts, step, slot.items[at], open), f"{id}[{at}]", step) for at in sorted(slot.items)]
    states = {item.state for item in items}
    # Where the count was left unread, so were the first items.
    all_begun = "done" in slot.marks or len(items) >= (slot.item_count or 0)
    state: TraceState
    if "done" not in slot.marks and (marked := _marked_state(slot)):
        state = marked
    elif states & UNDER_WAY:
        state = state_under_way(items)
    elif states & FAILED:
        state = "failed"
    elif states == {"compensated"}:
        state = "compensated"
    elif all_begun and "canceled" not in states:
        state = "succeeded"
    else:
        state = "running" if open else "canceled"
    node = group_node("forEach", state, items, slot.marks.values())
    return replace(node, items=slot.item_count, error=_marked_error(parts, slot))


def _with_sequels(parts: Parts, step: StepOutline, slot: Slot, open: bool) -> TraceNode:
    """A step or an item, with its fallback and its compensation."""

    def sequel(name: str) -> TraceNode | None:
        if (own := slot.sequels.get(name)) is None:
            return None
        return replace(_action_node(parts, _PLAIN_CALL, own, open), name=name, capability=step.sequels[name])

    node = _action_node(parts, step, slot, open)
    fallback, undo, state = sequel("fallback"), sequel("compensate"), node.state
    if fallback:
        state = "fell_back" if fallback.state == "succeeded" else fallback.state
    # A fallback that is a value leaves only the mark.
    elif state != "succeeded" and "done" in slot.marks:
        state = "fell_back"
    if undo and undo.state == "succeeded":
        state = "compensated"
    sequels = [it for it in (fallback, undo) if it]
    ended_at = max((it.ended_at for it in (node, fallback) if it and it.ended_at), default=None)
    return replace(
        node,
        state=state,
        ended_at=None if state in UNDER_WAY else ended_at,
        usage=sum_usage([node, *sequels]),
        children=node.children + sequels,
    )


def _action_node(parts: Parts, step: StepOutline, slot: Slot, open: bool) -> TraceNode:
    if task := slot.task:
        if task.parent_id == parts.parent.id:
            return parts.grow(task)
        # It is another's, and so are its children and its usage.
        return replace(task_node(task, []), usage=None, budget=None, follows_on=False, taken="joined")
    marked, error = _marked_state(slot), _marked_error(parts, slot)
    if slot.poll and step.kind in ("gather", "decide"):
        return replace(poll_node(parts, step.kind, slot.poll, marked or (None if open else "canceled")), error=error)
    rounds: list[TraceNode] = []
    for number in sorted(slot.rounds):
        is_last = len(rounds) == len(slot.rounds) - 1
        steps = _block_nodes(parts, step.steps, slot.rounds[number], open and is_last and not marked)
        state = _round_state(steps, open and not marked) if is_last and marked != "succeeded" else "succeeded"
        rounds.append(replace(group_node("round", state, steps), name=f"round {number}"))
    ending: TraceState = "failed" if rounds and rounds[-1].state in FAILED else "canceled"
    node = group_node(step.kind, marked or (state_under_way(rounds) if open else ending), rounds, slot.marks.values())
    reused = not rounds and any(mark.reused_from for mark in slot.marks.values())
    return replace(node, error=error, taken="reused" if reused else None)


def _round_state(steps: Sequence[TraceNode], open: bool) -> TraceState:
    if open:
        return state_under_way(steps)
    states = {step.state for step in steps}
    return "failed" if states & FAILED else "canceled" if states & {"canceled", "not_run"} else "succeeded"


def _marked_state(slot: Slot) -> TraceState | None:
    if "skipped" in slot.marks:
        return "skipped"
    return "failed" if "failed" in slot.marks else "succeeded" if "done" in slot.marks else None


def _marked_error(parts: Parts, slot: Slot) -> TraceError | None:
    mark = slot.marks.get("failed")
    return parts.details.facts.get(mark.id, {}).get("error") if mark else None
