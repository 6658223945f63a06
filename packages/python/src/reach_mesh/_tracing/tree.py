from collections.abc import Sequence
from dataclasses import replace

from reach_mesh._caller.task_info import TaskInfo
from reach_mesh._tracing.details import Details
from reach_mesh._tracing.nodes import Parts, task_node
from reach_mesh._tracing.polls import with_polls
from reach_mesh._tracing.run_steps import steps_of_run
from reach_mesh._tracing.trace import TraceNode


def grow_tree(tasks: Sequence[TaskInfo], details: Details, truncated: bool) -> list[TraceNode]:
    """`tasks` come oldest first. Each hangs under the one whose budgets it inherited, so the two add up alike."""
    below: dict[str | None, list[TaskInfo]] = {task.id: [] for task in tasks}
    roots: list[TaskInfo] = []
    for task in tasks:
        below.get(task.parent_id or task.started_by, roots).append(task)

    def grow(task: TaskInfo) -> TraceNode:
        own, outline = below.get(task.id, []), details.outlines.get(task.id)
        parts = Parts(task, details, grow, truncated)
        node = task_node(task, with_polls(parts, own) if outline is None else steps_of_run(parts, outline, own))
        return replace(node, **facts) if (facts := details.facts.get(task.id)) else node

    return [grow(root) for root in roots]
