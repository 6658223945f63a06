"""What a trace shows that a list of tasks does not have, since it is in a payload."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from reach_mesh._caller.task_info import TaskInfo, to_task_info
from reach_mesh._connection.connection import Connection
from reach_mesh._durable.ask import ASK
from reach_mesh._durable.steps import STEP
from reach_mesh._payloads.receive import INPUT, OUTPUT, receive
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.names import child_id
from reach_mesh._runtime.loop import all_of
from reach_mesh._tracing.run_layout import DEFINITION_KEY, Outline, outline_of
from reach_mesh._tracing.trace import TraceError
from reach_mesh._wire.router_pb2 import GetTaskRequest, RouterService
from reach_mesh._wire.task_pb2 import Task

T = TypeVar("T")

_ORCHESTRATOR = "reach.orchestrator"
_READS_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Details:
    """Each is by the id of the task that it is about."""

    outlines: dict[str, Outline] = field(default_factory=dict)
    """The steps that a run began with."""
    joined: dict[str, dict[str, TaskInfo]] = field(default_factory=dict)
    """For a run: by a step's key, the task that already had that step's idempotency key."""
    facts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Fields of the node of a question, a decision's record or the mark of a failure."""
    invalid_ballots: dict[str, dict[str, TraceError]] = field(default_factory=dict)
    """For a decision's record or its count of ballots: by voter, why its own did not count."""


async def read_details(connection: Connection, tasks: Sequence[TaskInfo]) -> Details:
    details = Details()
    run_ids = {task.id for task in tasks if task.agent == _ORCHESTRATOR}

    async def output_of(id: str) -> dict[str, Any]:
        """Empty unless it is an object."""
        task = await find_task(connection, id)
        output = await receive(connection, OUTPUT, task.output) if task else None
        return output if isinstance(output, dict) else {}

    async def read_question(id: str) -> None:
        if task := await find_task(connection, id):
            asked, answer = await receive(connection, INPUT, task.input), await receive(connection, OUTPUT, task.output)
            details.facts[id] = {"question": asked and asked.get("question"), "by": answer and answer.get("by")}

    async def read_vote(id: str) -> None:
        vote = await output_of(id)
        if isinstance(vote.get("verdict"), str):
            details.facts[id] = {"verdict": vote["verdict"]}
        if isinstance(vote.get("missing"), list):
            invalid = (it for it in vote["missing"] if isinstance(it, dict) and it.get("reason") == "INVALID_OUTPUT")
            details.invalid_ballots[id] = {it["agent"]: TraceError(it["reason"], it["message"]) for it in invalid}

    async def read_journal(id: str, run_id: str) -> None:
        async def read_joined(note: dict[str, str]) -> None:
            if task := await find_task(connection, note["taskId"]):
                details.joined.setdefault(run_id, {})[note["key"]] = to_task_info(task)

        entry = await output_of(id)
        # A retry inherits the entries of the runs before it.
        if entry.get("runId") == run_id:
            await in_turns([note for note in entry["notes"] if note["type"] == "joined"], read_joined)

    async def read(task: TaskInfo) -> None:
        id, key, parent_id = task.id, task.key or "", task.parent_id or ""
        if id in run_ids:
            if pinned := await output_of(child_id(id, DEFINITION_KEY)):
                details.outlines[id] = outline_of(pinned["workflow"]["steps"])
        elif task.capability == ASK:
            await read_question(id)
        elif task.capability == STEP and key.endswith(("/~record", "/~ballots")):
            await read_vote(id)
        elif task.capability == STEP and parent_id in run_ids:
            if key.startswith("~journal/"):
                await read_journal(id, parent_id)
            elif key.endswith("/~failed") and (error := await output_of(id)):
                details.facts[id] = {"error": TraceError(error["reason"], error["message"])}

    await in_turns(tasks, read)
    return details


async def find_task(connection: Connection, id: str) -> Task | None:
    """`None` if it is no longer kept, or is not for this token to read."""
    try:
        return (await connection.unary(RouterService.get_task, GetTaskRequest(id=id))).task
    except ReachError as error:
        if error.reason in ("NOT_FOUND", "PERMISSION_DENIED"):
            return None
        raise


async def in_turns(items: Iterable[T], read: Callable[[T], Awaitable[None]]) -> None:
    left = iter(items)

    async def lane() -> None:
        for item in left:
            await read(item)

    await all_of(*(lane() for _ in range(_READS_AT_ONCE)))
