"""Sorts a run's children by its workflow's steps. It reads the keys that the orchestrator's `run/keys.ts` makes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reach_mesh._caller.task_info import TaskInfo
from reach_mesh._tracing.trace import TraceKind

DEFINITION_KEY = "~workflow"


@dataclass(frozen=True, slots=True)
class StepOutline:
    kind: TraceKind
    """Of each item, if it has a `forEach`."""
    capability: str | None = None
    has_items: bool = False
    sequels: Mapping[str, str | None] = field(default_factory=dict)
    """What its "fallback" and its "compensate" call."""
    steps: "Outline" = field(default_factory=dict)
    """A repeat's."""
    needs: Sequence[str] = ()


Outline = Mapping[str, StepOutline]
"""By id, in the order of the file."""


@dataclass(slots=True)
class Slot:
    """All that a run has left of one step, item, fallback or compensation."""

    task: TaskInfo | None = None
    marks: dict[str, TaskInfo] = field(default_factory=dict)
    """The recorded steps that give the state of what has no task to show it."""
    sequels: dict[str, "Slot"] = field(default_factory=dict)
    item_count: int | None = None
    items: dict[int, "Slot"] = field(default_factory=dict)
    rounds: dict[int, "Slots"] = field(default_factory=dict)
    poll: dict[str, TaskInfo] = field(default_factory=dict)


Slots = dict[str, Slot]

# A step's id, its item and its generations; then a round with a key inside that, or a part of the step.
_KEY = re.compile(r"([^/\[#@]+)(?:\[(\d+)\])?(?:@\d+)*(?:#(\d+)/(.+)|/(.+))?", re.DOTALL | re.ASCII)
_PART = re.compile(r"~(?:(fallback|undo)(?:/(~.+))?|items/(\d+)|(skipped|failed|done|request))", re.DOTALL | re.ASCII)
_KINDS = {"call": "task", "ask": "question"}


def outline_of(steps: Sequence[Any]) -> Outline:
    """`steps` are those of the definition that a run records."""
    return {step["id"]: _outline_of_step(step, step["action"]) for step in steps}


def _outline_of_step(step: Any, action: Any) -> StepOutline:
    kind: Any = _KINDS.get(action["type"], action["type"])
    sequels = {name: step.get(name, {}).get("capability") for name in ("fallback", "compensate")}
    inner = outline_of(action.get("steps", ()))
    return StepOutline(kind, action.get("capability"), "forEach" in step, sequels, inner, step.get("needs", ()))


def place(outline: Outline, slots: Slots, key: str, task: TaskInfo) -> bool:
    """`False` if the key names no step, as one may not that was cut to fit."""
    match = _KEY.fullmatch(key)
    if not match or match[1] not in outline:
        return False
    id, index, round, inner, part = match.groups()
    slot = slots.setdefault(id, Slot())
    if index is not None:
        slot = slot.items.setdefault(int(index), Slot())
    if round is None:
        return _place_in_slot(outline[id], slot, part, task)
    return place(outline[id].steps, slot.rounds.setdefault(int(round), {}), inner, task)


def _place_in_slot(step: StepOutline, slot: Slot, part: str | None, task: TaskInfo) -> bool:
    match = _PART.fullmatch(part or "")
    sequel, of_sequel, item_count, mark = match.groups() if match else (None,) * 4
    if sequel:
        name = "compensate" if sequel == "undo" else sequel
        return _place_in_slot(step, slot.sequels.setdefault(name, Slot()), of_sequel, task)
    if part is None:
        slot.task = task
    elif mark:
        slot.marks[mark] = task
    elif item_count:
        slot.item_count, slot.marks["items"] = int(item_count), task
    elif step.kind in ("gather", "decide"):
        slot.poll[part] = task
    else:
        return False
    return True
