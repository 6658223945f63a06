"""`mesh.do()` and `mesh.plan()`, for both sides. Each is a call, which the orchestrator runs."""

from dataclasses import dataclass
from typing import Any

from typing_extensions import Unpack

from reach_mesh._caller.methods import AsyncCalls, Calls
from reach_mesh._caller.task_options import TaskOptions
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values.arguments import whole_text

_CAPABILITY = "reach.do"


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """A workflow that the planner wrote, and that has passed its checks."""

    name: str
    """The capability that it becomes if it is applied."""
    capabilities: list[str]
    """All that its steps call, by name."""
    yaml: str
    """As a file for `reach apply`."""


class Planning(Calls):
    def do(self, text: str, **options: Unpack[TaskOptions]) -> Any:
        """Has a model plan a request in plain words, runs the plan and gives its output. A budget binds all of it."""
        return self.call(_CAPABILITY, _request(text, options, dry_run=False), **options)

    def plan(self, text: str, **options: Unpack[TaskOptions]) -> Plan:
        """Gives the plan for a request in plain words, checked, and runs nothing."""
        return _to_plan(self.call(_CAPABILITY, _request(text, options, dry_run=True), **options))


class AsyncPlanning(AsyncCalls):
    async def do(self, text: str, **options: Unpack[TaskOptions]) -> Any:
        """Has a model plan a request in plain words, runs the plan and gives its output. A budget binds all of it."""
        return await self.call(_CAPABILITY, _request(text, options, dry_run=False), **options)

    async def plan(self, text: str, **options: Unpack[TaskOptions]) -> Plan:
        """Gives the plan for a request in plain words, checked, and runs nothing."""
        return _to_plan(await self.call(_CAPABILITY, _request(text, options, dry_run=True), **options))


def _request(text: str, options: TaskOptions, *, dry_run: bool) -> dict[str, object]:
    whole_text("the request", text)
    if "dry_run" in options:
        message = 'there is no option "dry_run"; mesh.plan(text) gives the plan and runs nothing'
        raise ReachError("INVALID_ARGUMENT", message)
    # As the other SDKs write it, so that an idempotency key finds the same input.
    return {"text": text, "dryRun": True} if dry_run else {"text": text}


def _to_plan(output: dict[str, Any]) -> Plan:
    return Plan(name=output["name"], capabilities=output["capabilities"], yaml=output["yaml"])
