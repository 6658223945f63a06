from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import cast

from reach_mesh._context.entry import ContextEntry
from reach_mesh._context.reader import show_entries
from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import at_ms, check_arguments, listed, moment, whole_text
from reach_mesh._wire.search_pb2 import EntryFilter, SearchEntriesRequest, SearchService


@dataclass(frozen=True, slots=True)
class SearchPage:
    entries: list[ContextEntry]
    """The best first, and the newest first among equals."""
    next: str | None
    """The `page` by which to ask for more, with the same query and filters; `None` on the last."""
    warning: str | None
    """For a person: nothing was found, and a `type` looks like a misspelt known one."""


_RULES: rules.Rules = {
    "type": rules.one_or_more(rules.name),
    "tag": rules.one_or_more(rules.name),
    "agent": rules.name,
    "project": rules.name,
    "trace_id": rules.an_id,
    "parent": rules.an_id,
    "since": moment,
    "until": moment,
    "limit": rules.integer(1, 1_000),
    "page": whole_text,
    "content": rules.flag,
}


async def search(
    core: Core,
    query: str = "",
    *,
    type: str | Collection[str] | None = None,
    tag: str | Collection[str] | None = None,
    agent: str | None = None,
    project: str | None = None,
    trace_id: str | None = None,
    parent: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int | None = None,
    page: str | None = None,
    content: bool = True,
) -> SearchPage:
    """Finds up to `limit` entries, 20 by default, by their words. An empty query lists the newest.

    An entry must have any `type` and every `tag`. `agent` is its author, and `parent` an entry that it builds on.
    """
    whole_text("the query of context.search", query)
    check_arguments("context.search", locals(), _RULES)
    wanted = EntryFilter(
        types=listed(type),
        tags=listed(tag),
        author=agent or "",
        project=project or "",
        trace_id=trace_id or "",
        parent_id=parent or "",
        since_ms=at_ms(since),
        until_ms=at_ms(until),
    )
    request = SearchEntriesRequest(
        query=query, filter=wanted, limit=limit or 0, page=page or "", omit_content=content is False
    )
    found = await core.connection.unary(SearchService.search_entries, request, principal=core.connection.reader())
    entries = cast(list[ContextEntry], await show_entries(core.connection, found.entries))
    return SearchPage(entries, found.next or None, found.warning or None)
