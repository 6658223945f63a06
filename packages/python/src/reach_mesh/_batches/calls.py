"""The logic of both kinds of batch, for the SDK's loop."""

import asyncio
import itertools
import math
from collections.abc import AsyncGenerator, Collection
from typing import get_args

from reach_mesh._batches.reports import BatchPage, BatchResult, BatchRetryOutcome, BatchStatus, to_batch_status
from reach_mesh._caller.task_info import FinalState, task_states
from reach_mesh._connection.connection import Connection, Principal
from reach_mesh._connection.current_task import current_task
from reach_mesh._connection.in_handler import errand, unless_aborted
from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._payloads.receive import OUTPUT, receive
from reach_mesh._protocol.batching import backoff, split_batch
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._protocol.limits import MAX_ERROR_BYTES
from reach_mesh._protocol.names import cut_text, new_id, quote
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments, listed, whole_text
from reach_mesh._values.budget import Budget, budget_message, budget_rule
from reach_mesh._values.time import Duration, seconds_of
from reach_mesh._wire import batch_pb2 as wire
from reach_mesh._wire.batch_pb2 import BatchService
from reach_mesh._wire.pool import Method, Request, Response

_MAX_KEYS_IN_REQUEST = 1_000
_FIRST_POLL, _LONGEST_POLL = 0.02, 1.0
_PATIENCE = 60.0
"""Work of many pages should not be lost to a short outage."""


async def batches(core: Core, *, limit: int | None = None, page: str | None = None) -> BatchPage:
    """Up to `limit` batches, 50 by default."""
    check_arguments("batches", locals(), {"limit": rules.integer(1, 1_000), "page": whole_text})
    request = wire.ListBatchesRequest(limit=limit or 0, page_token=page or "")
    found = await core.connection.unary(BatchService.list_batches, request)
    return BatchPage([to_batch_status(batch) for batch in found.batches], found.next_page_token or None)


class BatchCalls:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    async def status(self, patience: float | None = None) -> BatchStatus:
        request = wire.GetBatchRequest(name=self.name)
        return to_batch_status((await self._connection.unary(BatchService.get_batch, request, patience=patience)).batch)

    async def wait(self, timeout: Duration | None) -> BatchStatus:
        check_arguments("wait", locals(), {"timeout": rules.duration()})
        seconds = None if timeout is None else seconds_of(timeout)
        task = current_task(self._connection.namespace)
        # A handler that kept its slot could leave none for the batch's tasks.
        resume = task.suspend(lambda _: None, None) if task else None
        try:
            return await asyncio.wait_for(unless_aborted(self._connection, self._poll()), seconds)
        except asyncio.TimeoutError:
            message = f"the batch {quote(self.name)} did not end within {seconds:g} s; it is not canceled"
            raise TimeoutError(message) from None
        finally:
            if resume:
                resume()

    async def results(self, state: FinalState | Collection[FinalState] | None) -> AsyncGenerator[BatchResult, None]:
        check_arguments("results", locals(), {"state": rules.one_or_more(rules.one_of(get_args(FinalState)))})
        request = wire.ListBatchResultsRequest(name=self.name, states=task_states.numbers_of(state))
        async for page in self._pages(BatchService.list_batch_results, request):
            for result in page.results:
                yield BatchResult(
                    key=result.key,
                    task_id=result.task_id,
                    state=task_states.name_of(result.state),
                    output=await receive(self._connection, OUTPUT, result.output, _PATIENCE),
                    error=from_failure(result.error, result.task_id) if result.HasField("error") else None,
                    fallback_from=result.fallback_from or None,
                )

    async def cancel(self, reason: str) -> int:
        rules.text("the reason", reason)
        request = wire.CancelBatchRequest(name=self.name, reason=cut_text(reason, MAX_ERROR_BYTES))
        return sum([page.canceled async for page in self._pages(BatchService.cancel_batch, request)])

    async def retry_failed(self, canceled: bool, keys: Collection[str] | None) -> BatchRetryOutcome:
        check_arguments("retry_failed", locals(), {"canceled": rules.flag, "keys": rules.list_of(rules.name)})
        connection, request_id = self._connection, new_id()
        retried = refused = pauses = 0
        error: ReachError | None = None
        for some in [[]] if keys is None else split_batch(listed(keys), lambda _: 1, _MAX_KEYS_IN_REQUEST):
            request = wire.RetryBatchRequest(name=self.name, request_id=request_id, canceled=canceled, keys=some)
            async for page in self._pages(BatchService.retry_batch, request, connection.reader()):
                retried += page.retried
                refused += page.refused
                if error is None and page.HasField("refusal"):
                    error = from_failure(page.refusal)
                if page.retried:
                    pauses = 0
                if page.queue_full:
                    pauses += 1
                    with errand(connection):
                        await unless_aborted(connection, self._pause(pauses))
        return BatchRetryOutcome(retried, refused, error)

    async def set_budget(self, budget: Budget) -> BatchStatus:
        budget_rule("the budget", budget)
        request = wire.SetBatchBudgetRequest(name=self.name, budget=budget_message(budget))
        return to_batch_status((await self._connection.unary(BatchService.set_batch_budget, request)).batch)

    async def forget(self) -> bool:
        parts = self._pages(BatchService.forget_batch, wire.ForgetBatchRequest(name=self.name))
        return sum([page.found async for page in parts]) > 0

    async def _poll(self) -> BatchStatus:
        polls = itertools.count(1)
        while (status := await self.status(math.inf)).unfinished:
            await self._pause(next(polls))
        return status

    async def _pause(self, pauses: int) -> None:
        await self._connection.pause(backoff(pauses, _FIRST_POLL, _LONGEST_POLL))

    def _pages(
        self, method: Method[Request, Response], request: Request, principal: Principal | None = None
    ) -> AsyncGenerator[Response, None]:
        return pages(self._connection, method, request, principal=principal, later_patience=_PATIENCE)
