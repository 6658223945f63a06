import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict, TypeVar, cast

from typing_extensions import Unpack

from reach_mesh._connection.connection import Connection
from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._protocol.batching import split_batch
from reach_mesh._protocol.errors import Reason, invalid
from reach_mesh._runtime.loop import all_of
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import at_ms, listed, moment, whole_text
from reach_mesh._values.time import time_of
from reach_mesh._wire import operator_pb2 as wire
from reach_mesh._wire.operator_pb2 import OperatorService

T = TypeVar("T")

_MAX_AT_ONCE = 100
"""The most that one request may replay or drop."""
_MAX_PAGE = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadLetter:
    """A task that failed with nothing left to deal with it. `mesh.task(id).get()` gives its input and whole error."""

    id: str
    """The task's."""
    capability: str
    reason: Reason
    message: str
    """Cut at 512 bytes."""
    agent: str | None
    """Of its last attempt."""
    attempts: int
    labels: dict[str, str]
    parent_id: str | None
    created_at: datetime
    failed_at: datetime


@dataclass(frozen=True, slots=True)
class DeadLetterPage:
    letters: list[DeadLetter]
    """Newest first."""
    next: str | None
    """The `page` by which to ask for more; `None` on the last."""
    total: int | None
    """How many the namespace has, whatever the filter; `None` for a token that may not read them all."""


class DeadLetterFilter(TypedDict, total=False):
    """All that is given must match."""

    capability: str | None
    reason: Reason | None
    agent: str | None
    labels: Mapping[str, str] | None
    since: datetime | None
    """With `until`, bounds on `failed_at`, both inclusive."""
    until: datetime | None


class DeadLetterSelection(DeadLetterFilter, total=False):
    """Just one of: `ids`, which must each be a dead letter; a filter that narrows; `all=True`."""

    ids: Collection[str] | None
    all: bool | None


_RULES: rules.Rules = {
    "capability": rules.name,
    "reason": rules.name,
    "agent": rules.name,
    "labels": rules.labels,
    "since": moment,
    "until": moment,
}


async def list_letters(
    core: Core, *, limit: int | None = None, page: str | None = None, **filter: Unpack[DeadLetterFilter]
) -> DeadLetterPage:
    """Up to `limit` dead letters, 50 by default."""
    paging = {"limit": rules.integer(1, _MAX_PAGE), "page": whole_text}
    rules.check_options("dead_letters.list", {**filter, "limit": limit, "page": page}, {**_RULES, **paging})
    return await _read_pages(core.connection, filter, limit or 50, page or "")


async def get_letter(core: Core, id: str) -> DeadLetter:
    """Like `replay` and `drop`, it raises `NOT_FOUND` unless the task is a dead letter now."""
    rules.an_id("the task's id", id)
    found = await core.connection.unary(OperatorService.get_dead_letter, wire.GetDeadLetterRequest(task_id=id))
    return _to_letter(found.letter)


async def select_letters(core: Core, owner: str, selection: DeadLetterSelection) -> list[DeadLetter]:
    """The letters as they are now, in the order in which their tasks were made or, within a millisecond, ended."""
    rules.check_options(owner, selection, {**_RULES, "ids": rules.list_of(rules.an_id), "all": rules.flag})
    ids = selection.get("ids")
    narrows = any(selection.get(option) for option in _RULES)
    if (ids is not None) + bool(selection.get("all")) + narrows != 1:
        raise invalid(f"{owner} needs just one of: ids, a filter, or all=True")
    letters = [] if ids is not None else (await _read_pages(core.connection, selection, sys.maxsize, "")).letters[::-1]
    for chunk in chunks_of(list(dict.fromkeys(listed(ids)))):
        letters += await all_of(*(get_letter(core, id) for id in chunk))
    return sorted(letters, key=lambda letter: letter.created_at)


def chunks_of(items: Sequence[T]) -> Iterator[list[T]]:
    return split_batch(items, lambda _: 1, _MAX_AT_ONCE)


async def _read_pages(connection: Connection, given: DeadLetterFilter, limit: int, first: str) -> DeadLetterPage:
    wanted = wire.DeadLetterFilter(
        capability=given.get("capability") or "",
        reason=given.get("reason") or "",
        agent=given.get("agent") or "",
        labels=dict(given.get("labels") or {}),
        since_at_ms=at_ms(given.get("since")),
        until_at_ms=at_ms(given.get("until")),
    )
    request = wire.ListDeadLettersRequest(filter=wanted, limit=min(limit, _MAX_PAGE), page_token=first)
    letters: list[DeadLetter] = []
    async for page in pages(connection, OperatorService.list_dead_letters, request):
        letters += map(_to_letter, page.letters)
        if len(letters) >= limit:
            break
        request.limit = min(limit - len(letters), _MAX_PAGE)
    return DeadLetterPage(letters, page.next_page_token or None, page.total if page.HasField("total") else None)


def _to_letter(letter: wire.DeadLetter) -> DeadLetter:
    return DeadLetter(
        id=letter.task_id,
        capability=letter.capability,
        reason=cast(Reason, letter.reason),
        message=letter.message,
        agent=letter.agent or None,
        attempts=letter.attempts,
        labels=dict(letter.labels),
        parent_id=letter.parent_id or None,
        created_at=time_of(letter.created_at_ms),
        failed_at=time_of(letter.failed_at_ms),
    )
