"""Running final tasks again, and dropping their dead letters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from typing_extensions import Unpack

from reach_mesh._caller.pending import Stored
from reach_mesh._core import Core
from reach_mesh._operations.find_letters import DeadLetter, DeadLetterSelection, chunks_of, get_letter, select_letters
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._protocol.names import new_id
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments
from reach_mesh._wire import operator_pb2 as wire
from reach_mesh._wire.operator_pb2 import OperatorService

Handle = TypeVar("Handle")


@dataclass(frozen=True)
class ReplayOutcome(Generic[Handle]):
    """It has a `task` or an `error`; in a dry run, neither."""

    letter: DeadLetter
    task: Handle | None = None
    error: ReachError | None = None


async def retry(core: Core, id: str, from_start: bool) -> Stored:
    rules.an_id("the task's id", id)
    check_arguments("retry", locals(), {"from_start": rules.flag})
    request = wire.RetryTaskRequest(task_id=id, new_task_id=new_id(), from_start=from_start)
    # Inside a handler it names the attempt, whose `allow` then binds the new task.
    retried = await core.connection.unary(OperatorService.retry_task, request, principal=core.connection.reader())
    return Stored(retried.new_task_id)


async def replay(core: Core, id: str, from_start: bool) -> Stored:
    check_arguments("replay", locals(), {"from_start": rules.flag})
    result = (await _send(core, [(await get_letter(core, id)).id], from_start))[id]
    if isinstance(result, ReachError):
        raise result
    return result


async def replay_many(
    core: Core,
    selection: DeadLetterSelection,
    dry_run: bool,
    from_start: bool,
    handle: Callable[[Core, Stored], Handle],
) -> list[ReplayOutcome[Handle]]:
    check_arguments("replay_many", locals(), {"dry_run": rules.flag, "from_start": rules.flag})
    letters = await select_letters(core, "replay_many", selection)
    if dry_run:
        return [ReplayOutcome(letter) for letter in letters]
    results: dict[str, Stored | ReachError] = {}
    left = [letter.id for letter in letters]
    # Times are in milliseconds, so a task may have come just before one that it depends on.
    while left:
        sent = await _send(core, left, from_start)
        results |= sent
        if not any(isinstance(result, Stored) for result in sent.values()):
            break
        left = [id for id, it in sent.items() if isinstance(it, ReachError) and it.reason == "DEPENDENCY_FAILED"]
    return [
        ReplayOutcome(letter, error=it) if isinstance(it, ReachError) else ReplayOutcome(letter, handle(core, it))
        for letter, it in zip(letters, results.values(), strict=True)
    ]


async def _send(core: Core, ids: list[str], from_start: bool) -> dict[str, Stored | ReachError]:
    """If the mesh goes away, what was done until then is still known."""
    connection = core.connection
    results: dict[str, Stored | ReachError] = {}
    try:
        for chunk in chunks_of(ids):
            replays = [wire.Replay(task_id=id, new_task_id=new_id(), from_start=from_start) for id in chunk]
            request = wire.ReplayDeadLettersRequest(replays=replays)
            answer = await connection.unary(OperatorService.replay_dead_letters, request, principal=connection.reader())
            for id, result in zip(chunk, answer.results, strict=True):
                results[id] = from_failure(result.error) if result.HasField("error") else Stored(result.new_task_id)
    except ReachError as outage:
        results |= dict.fromkeys(ids[len(results) :], outage)
    return results


async def drop(core: Core, id: str) -> None:
    """The task stays in history."""
    await _drop_all(core, [await get_letter(core, id)])


async def drop_many(core: Core, *, dry_run: bool = False, **selection: Unpack[DeadLetterSelection]) -> list[DeadLetter]:
    """Gives those that it dropped, or in a dry run would."""
    check_arguments("drop_many", locals(), {"dry_run": rules.flag})
    letters = await select_letters(core, "drop_many", selection)
    return letters if dry_run else await _drop_all(core, letters)


async def _drop_all(core: Core, letters: list[DeadLetter]) -> list[DeadLetter]:
    dropped: set[str] = set()
    for chunk in chunks_of([letter.id for letter in letters]):
        request = wire.DropDeadLettersRequest(task_ids=chunk)
        dropped.update((await core.connection.unary(OperatorService.drop_dead_letters, request)).task_ids)
    return [letter for letter in letters if letter.id in dropped]
