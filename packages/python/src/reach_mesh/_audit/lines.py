from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, cast, get_args

from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._protocol.limits import MAX_SAFE_INTEGER
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import at_ms, check_arguments, listed, moment
from reach_mesh._values.json import read_json
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._wire import audit_pb2 as wire

AuditKind = Literal["task", "refusal", "act"]
AuditOutcome = Literal["succeeded", "failed", "timed_out", "canceled", "unfinished", "refused"]

_PAGE_LINES = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditLine:
    """A task, a refusal or an administrative act. Marked values are "[redacted]" in all of it."""

    id: str
    """For a task, the task's id."""
    at: datetime
    """When it was asked for."""
    kind: AuditKind
    identity: str | None
    """`None` for a client that was not authenticated."""
    token_id: str | None
    act: str | None
    capability: str | None
    outcome: AuditOutcome
    reason: str | None
    """Of its error, as is `message`."""
    message: str | None
    arguments: Any
    result: Any
    attempts: int | None
    latency: timedelta | None
    """From the request to its ending, waits included."""
    trace_id: str | None
    parent_id: str | None
    requester: str | None
    """Who asked for the first task of its chain."""
    agent: str | None
    address: str | None
    """The client's, where the line is of one RPC."""
    count: int
    """How many it stands for. Above 1 in a flood, from `at` to `last_at`."""
    last_at: datetime | None


_RULES: rules.Rules = {
    "since": moment,
    "until": moment,
    "caller": rules.name,
    "token_id": rules.name,
    "capability": rules.name,
    "act": rules.name,
    "kind": rules.one_or_more(rules.one_of(get_args(AuditKind))),
    "outcome": rules.one_or_more(rules.one_of(get_args(AuditOutcome))),
    "trace": rules.an_id,
    "limit": rules.integer(1, MAX_SAFE_INTEGER),
}


async def audit(
    core: Core,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    caller: str | None = None,
    token_id: str | None = None,
    capability: str | None = None,
    act: str | None = None,
    kind: AuditKind | Collection[AuditKind] | None = None,
    outcome: AuditOutcome | Collection[AuditOutcome] | None = None,
    trace: str | None = None,
    limit: int | None = None,
) -> AsyncGenerator[AuditLine, None]:
    """The lines of the audit log that match all that is given, newest first, fetched as the loop asks for them.

    `caller` is a line's `identity`, `capability` may be a pattern, `act` is an RPC's name, and `trace` is a trace's
    id or that of any task in it.
    """
    check_arguments("audit", locals(), _RULES)
    wanted = wire.AuditFilter(
        since_at_ms=at_ms(since),
        until_at_ms=at_ms(until),
        identity=caller or "",
        token_id=token_id or "",
        capability=capability or "",
        act=act or "",
        kinds=listed(kind),
        outcomes=listed(outcome),
        trace_id=trace or "",
    )
    left = limit or MAX_SAFE_INTEGER
    request = wire.ListAuditLinesRequest(filter=wanted, limit=min(left, _PAGE_LINES))
    async for page in pages(core.connection, wire.AuditService.list_audit_lines, request):
        for line in page.lines:
            yield _to_line(line)
        left -= len(page.lines)
        if left <= 0:
            return
        request.limit = min(left, _PAGE_LINES)


def _to_line(line: wire.AuditLine) -> AuditLine:
    return AuditLine(
        id=line.id,
        at=time_of(line.at_ms),
        kind=cast(AuditKind, line.kind),
        identity=line.identity or None,
        token_id=line.token_id or None,
        act=line.act or None,
        capability=line.capability or None,
        outcome=cast(AuditOutcome, line.outcome),
        reason=line.reason or None,
        message=line.message or None,
        arguments=read_json(line.arguments_json or "null", f"the arguments of the audit line {line.id}"),
        result=read_json(line.result_json or "null", f"the result of the audit line {line.id}"),
        attempts=line.attempts if line.HasField("attempts") else None,
        latency=timedelta(milliseconds=line.latency_ms) if line.HasField("latency_ms") else None,
        trace_id=line.trace_id or None,
        parent_id=line.parent_id or None,
        requester=line.requester or None,
        agent=line.agent or None,
        address=line.address or None,
        count=line.count or 1,
        last_at=time_if_set(line.last_at_ms),
    )
