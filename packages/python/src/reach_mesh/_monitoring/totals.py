from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from reach_mesh._core import Core
from reach_mesh._protocol.limits import MAX_SAFE_INTEGER
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import at_ms, check_arguments, moment
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import Duration, ms_of, time_if_set, time_of
from reach_mesh._values.usage import Usage, to_usage
from reach_mesh._wire import totals_pb2 as wire

TotalsDimension = Literal["time", "capability", "caller", "agent"]

_dimensions: EnumNames[TotalsDimension, wire.Dimension.ValueType] = EnumNames(wire.Dimension)


@dataclass(frozen=True, slots=True)
class Percentiles:
    """Estimated from a histogram."""

    p50: timedelta
    p95: timedelta


@dataclass(frozen=True, slots=True, kw_only=True)
class TotalsRow:
    """Each thing counts at the time that it happened, so a task's submit and its ending may be in two rows.

    `at`, `capability`, `caller` and `agent` are set if `by` names them. What no agent had a part in has no agent, and a
    read of context no capability.
    """

    at: datetime | None
    capability: str | None
    caller: str | None
    agent: str | None
    submitted: int
    found: int
    """Tasks that an agent took."""
    unfound: int
    """Tasks that were refused, or gave up, for want of an agent."""
    succeeded: int
    failed: int
    timed_out: int
    canceled: int
    attempts: int
    """Those that have ended."""
    failed_attempts: int
    """Those that failed, timed out or were lost."""
    retries: int
    """Attempts that another followed."""
    usage: Usage
    wait: Percentiles | None
    """From when a task was queued until an agent first took it."""
    run: Percentiles | None
    """How long attempts took."""
    context_hits: int
    """Reads and searches of context that found something."""
    context_misses: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Totals:
    since: datetime
    """With `until`, the span that was summed: the one asked for, widened to whole steps and cut off at the present."""
    until: datetime
    step: timedelta
    """The time that one row covers, by "time"."""
    rows: list[TotalsRow]
    """By time, and then the busiest first. Where nothing happened there is no row."""
    truncated: bool
    """There were more than 10,000 rows."""


def _end_of_span(what: str, value: datetime) -> None:
    """The protocol takes 0 for the present."""
    moment(what, value)
    if (at_ms(value) or 0) <= 0:
        raise rules.mistyped(what, value, "after 1970 began")


_RULES: rules.Rules = {
    "span": rules.duration(0.001, MAX_SAFE_INTEGER // 1000),
    "until": _end_of_span,
    "by": rules.one_or_more(rules.one_of(_dimensions.names)),
    "capability": rules.name,
    "caller": rules.name,
    "agent": rules.name,
}


async def totals(
    core: Core,
    *,
    span: Duration | None = None,
    until: datetime | None = None,
    by: TotalsDimension | Sequence[TotalsDimension] | None = None,
    capability: str | None = None,
    caller: str | None = None,
    agent: str | None = None,
) -> Totals:
    """Sums of what the mesh has done, by default in the last hour. They lag the tasks by a few seconds.

    `by` tells rows apart; with none, one row sums everything. Each of the three names that is given must match.
    """
    check_arguments("totals", locals(), _RULES)
    request = wire.GetTotalsRequest(
        span_ms=ms_of(span or 0),
        until_at_ms=at_ms(until) or 0,
        by=_dimensions.numbers_of(by),
        capability=capability or "",
        caller=caller or "",
        agent=agent or "",
    )
    answer = await core.connection.unary(wire.TotalsService.get_totals, request)
    return Totals(
        since=time_of(answer.since_at_ms),
        until=time_of(answer.until_at_ms),
        step=timedelta(milliseconds=answer.step_ms),
        rows=[_to_row(row) for row in answer.rows],
        truncated=answer.truncated,
    )


def _to_row(row: wire.TotalsRow) -> TotalsRow:
    return TotalsRow(
        at=time_if_set(row.at_ms),
        capability=row.capability or None,
        caller=row.caller or None,
        agent=row.agent or None,
        submitted=row.submitted,
        found=row.found,
        unfound=row.unfound,
        succeeded=row.succeeded,
        failed=row.failed,
        timed_out=row.timed_out,
        canceled=row.canceled,
        attempts=row.attempts,
        failed_attempts=row.failed_attempts,
        retries=row.retries,
        usage=to_usage(row.usage),
        wait=_to_percentiles(row.wait) if row.HasField("wait") else None,
        run=_to_percentiles(row.run) if row.HasField("run") else None,
        context_hits=row.context_hits,
        context_misses=row.context_misses,
    )


def _to_percentiles(percentiles: wire.Percentiles) -> Percentiles:
    return Percentiles(timedelta(milliseconds=percentiles.p50_ms), timedelta(milliseconds=percentiles.p95_ms))
