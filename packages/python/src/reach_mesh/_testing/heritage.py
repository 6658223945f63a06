from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from reach_mesh._agent.task import TaskContext
from reach_mesh._durable.ask import ASK
from reach_mesh._durable.sleep import SLEEP
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import quote


@dataclass(frozen=True, slots=True)
class Heritage:
    """What a task has, and hands down to its children."""

    context: TaskContext
    labels: Mapping[str, str] = field(default_factory=dict)
    project: str = ""
    hops: int = -1
    """Of the test itself, which stands above the first task."""
    fences: tuple[tuple[str, Collection[str]], ...] = ()
    """Each `allow` above, with the task that set it."""

    def for_task(self, id: str, options: Mapping[str, Any]) -> "Heritage":
        allow = options.get("allow")
        return Heritage(
            self.context if self.hops < 0 or "context" not in options else None,
            {**self.labels, **(options.get("labels") or {})},
            options.get("project") or self.project,
            self.hops + 1,
            self.fences if allow is None else (*self.fences, (id, allow)),
        )

    def allows(self, capability: str) -> bool:
        return all(matches_any(patterns, capability) for _, patterns in self.fences)

    def admit(self, capability: str) -> None:
        for set_by, patterns in self.fences:
            if capability in (SLEEP, ASK) or matches_any(patterns, capability):
                continue
            allowed = f"only {', '.join(map(quote, patterns))}" if patterns else "no call"
            message = f'{quote(capability)} is outside the "allow" of task {set_by}, which permits {allowed}'
            raise ReachError("PERMISSION_DENIED", f"{message}; only that task's caller can widen it")


def matches_any(patterns: Collection[str], name: str) -> bool:
    return any(_matches(pattern, name) for pattern in patterns)


def _matches(pattern: str, name: str) -> bool:
    wanted, segments = pattern.split("."), name.split(".")
    fits = len(segments) >= len(wanted) if wanted[-1] == "**" else len(segments) == len(wanted)
    return pattern == "*" or (fits and all(one in ("*", "**", it) for one, it in zip(wanted, segments, strict=False)))
