import uuid
from dataclasses import dataclass

from reach_mesh._connection.connection import Connection, Principal
from reach_mesh._connection.current_task import current_notice, current_task
from reach_mesh._connection.in_handler import errand
from reach_mesh._connection.lanes import Lanes
from reach_mesh._notices.notice import DATA
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._values.json import JsonText, write_json
from reach_mesh._wire.notice_pb2 import NoticeService, NoticeSpec, PublishRequest
from reach_mesh._wire.task_pb2 import TraceContext

_OVERHEAD_BYTES = 512
"""Counted for each notice: its framing, and what waits for it."""
_RESEND = 10.0
"""Well within the two minutes for which the mesh knows a notice's id."""


@dataclass(frozen=True, slots=True)
class PublishOutcome:
    id: str
    duplicate: bool
    """True if nothing was published, because the idempotency key was that earlier notice's."""


class Outbox:
    """Publishes in batches, and in each publisher's order."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lanes = Lanes("notices", lambda: connection.limits.max_rpc_tasks, self._send)

    async def publish(
        self, topic: str, data: JsonText, idempotency_key: str | None, detached: bool, span: TraceContext | None
    ) -> PublishOutcome:
        connection = self._connection
        spec = NoticeSpec(id=str(uuid.uuid4()), topic=topic, idempotency_key=idempotency_key or "", trace_context=span)
        spec.data.json = write_json(DATA, data, connection.limits.max_inline_payload_bytes, "INVALID_ARGUMENT")
        task, cause = current_task(connection.namespace), current_notice(connection.namespace)
        if cause and not detached:
            spec.cause_id = cause.id
        if task:
            if detached:
                spec.detached_from.task_id = task.task_id
        elif cause and cause.in_chain:
            if detached:
                spec.detached_from.notice_id = cause.id
        elif connection.script_task_id:
            spec.detached_from.task_id = connection.script_task_id
        with errand(connection):
            answer = await self._lanes.add(connection.author(detached), spec, spec.ByteSize() + _OVERHEAD_BYTES)
        if isinstance(answer, ReachError):
            raise answer
        return answer

    async def flushed(self) -> None:
        await self._lanes.flushed()

    async def _send(self, publisher: Principal, notices: list[NoticeSpec]) -> list[PublishOutcome | ReachError]:
        request = PublishRequest(notices=notices)
        answer = await self._connection.unary(NoticeService.publish, request, principal=publisher, patience=_RESEND)
        return [
            from_failure(it.error) if it.HasField("error") else PublishOutcome(it.notice_id or notice.id, it.duplicate)
            for notice, it in zip(notices, answer.results, strict=True)
        ]
