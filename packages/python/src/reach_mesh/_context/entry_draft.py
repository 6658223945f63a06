"""An entry on its way from a user's arguments to a message."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypedDict

from reach_mesh._context.entry import Retention, retentions
from reach_mesh._payloads.receive import CONTENT
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import MAX_PARENTS
from reach_mesh._protocol.names import byte_length
from reach_mesh._runtime.jobs import Home, at_home
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import listed, whole_text
from reach_mesh._values.json import compact, serialize
from reach_mesh._wire.context_pb2 import RETENTION_UNSPECIFIED, Audience, NewEntry

_MAX_AUDIENCE = 100
_MAX_SUMMARY_BYTES = 4 * 1024
_LISTS = ("tags", "parents", "visible_to")


class EntryOptions(TypedDict, total=False):
    type: str | None
    """By default "note"."""
    summary: str | None
    """A line or two that stand for the content."""
    tags: Collection[str] | None
    parents: Collection[str] | None
    """The ids that it builds on. In a handler, by default what it and its awaited children wrote last."""
    project: str | None
    """By default the task's, or else that of its first parent that has one."""
    retention: Retention | None
    """By default "permanent", but a `partial_result` is transient, for a week."""
    visible_to: Collection[str] | None
    """The agents or identities that may see it, besides its author. By default all in the namespace."""
    id: str | None
    """An id of your own. The same entry under it again is stored once; another gives `IDEMPOTENCY_CONFLICT`."""
    key: str | None
    """In a handler, names it within its task: a retry gets the first attempt's entry, even if it now writes another."""
    detached: bool | None
    """Inside a handler, writes as the program, outside the task's lineage."""
    on_warning: Callable[[str], object] | None
    """Is told if the type looks like a misspelt known one. By default that is logged, once for each type."""


def _summary(what: str, value: Any) -> None:
    whole_text(what, value)
    if (size := byte_length(value)) > _MAX_SUMMARY_BYTES:
        message = f"the entry's summary is {size} bytes, and the limit is {_MAX_SUMMARY_BYTES}"
        raise ReachError("TOO_LARGE", f"{message}; move the rest to its content")
    if "\0" in value:
        raise invalid("the entry's summary holds a NUL character; keep such text in its content")


# The hub has the same limits, but an entry that outgrew a message would fail all that were sent with it.
_RULES: rules.Rules = {
    "type": rules.name,
    "summary": _summary,
    "tags": rules.tags,
    "parents": rules.list_of(rules.an_id),
    "project": rules.name,
    "retention": rules.one_of(retentions.names),
    "visible_to": rules.list_of(rules.name, _MAX_AUDIENCE),
    "id": rules.an_id,
    "key": rules.name,
    "detached": rules.flag,
    "on_warning": rules.callback,
}


def _refuse_whole_entry(content: object, options: Mapping[str, Any]) -> None:
    """TypeScript's `write` takes the entry as one object, which here would be stored as the content of a note."""
    if options.get("type") is not None or not isinstance(content, dict):
        return
    if {"type", "content"} <= content.keys() <= {"content", *_RULES}:
        advice = 'write(content, type=...) or write(**entry); to store this dict itself, add type="note"'
        raise invalid(f"the content looks like a whole entry, whose fields are keywords here: {advice}")


class EntryDraft:
    """It is made on the user's thread, so that no user's code runs on the SDK's, and nothing can change it later."""

    def __init__(self, content: object, options: Mapping[str, Any], home: Callable[[], Home] | None = None) -> None:
        rules.check_options("context.write", options, _RULES)
        _refuse_whole_entry(content, options)
        self.content = serialize(CONTENT.what, content, CONTENT.malformed)
        get = options.get
        tags, parents, audience = (None if get(it) is None else listed(get(it)) for it in _LISTS)
        type, summary, project, retention = get("type") or "note", get("summary"), get("project"), get("retention")
        self.described = compact([type, summary, tags, parents, project, retention, audience])
        """Every SDK writes it alike, since a handler's default key follows from it."""
        self.message = NewEntry(
            id=get("id") or "",
            key=get("key") or "",
            type=type,
            summary=summary or "",
            tags=dict.fromkeys(tags or ()),
            parent_ids=dict.fromkeys(parents or ()),
            project=project or "",
            retention=retentions.number_of(retention) if retention else RETENTION_UNSPECIFIED,
            visible_to=None if audience is None else Audience(names=dict.fromkeys(audience)),
        )
        if (count := len(self.message.parent_ids)) > MAX_PARENTS:
            message = f"the entry has {count} parents, and the limit is {MAX_PARENTS}"
            raise ReachError("TOO_LARGE", f"{message}; gather them under a few entries, and name those")
        self.inherits_parents = parents is None
        self.detached = bool(get("detached"))
        on_warning = get("on_warning")
        self.on_warning: Callable[[str], None] | None = at_home(home(), on_warning) if home and on_warning else None
