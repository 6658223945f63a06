import asyncio
import hashlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

from reach_mesh._caller.draft import Draft
from reach_mesh._caller.pending import is_refusal
from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._durable.steps import STEP, RecordedStep, result_name
from reach_mesh._payloads.cargo import Shipped, write_payload
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import DEFAULT_LIMITS
from reach_mesh._protocol.names import child_id, quote
from reach_mesh._testing.local_task import LocalTask, Request, Work
from reach_mesh._values.json import JsonText
from reach_mesh._wire.task_pb2 import Payload, TraceContext

Options = Mapping[str, Any]

_WEBHOOK = "reach.webhook"


class NewChild(NamedTuple):
    id: str
    capability: str
    input: JsonText
    options: Options
    span: TraceContext | None
    """Its caller's. With no router to make the attempt's, the handler's own nest under this."""


class LocalChildren:
    """The steps and the children of one task, through all its attempts, under the keys that a mesh would give them.

    It is a `StepLog`, and is for the SDK's loop.
    """

    def __init__(self, admit: Callable[[str], None], start: Callable[[NewChild], Work]) -> None:
        """`admit` raises for a capability that the task may not call."""
        self.refuse_new: Callable[[str], NoReturn] | None = None
        """Once this is set, it is told of a step or a child that is new, in place of that being started."""
        self._admit = admit
        self._start = start
        self._requests: dict[object, Request] = {}
        """By id, and by capability and idempotency key."""
        self._children: dict[str, LocalTask] = {}
        self._steps: dict[str, RecordedStep] = {}
        self._attached: list[LocalTask] = []

    async def call(self, draft: Draft, options: Options, task: CurrentTask) -> Any:
        child, duplicate = await self.submit(draft, options, task)
        try:
            return await child.result_for(task)
        except asyncio.CancelledError:
            if not (duplicate or task.ending):
                child.cancel("its caller gave the call up")
            raise

    async def submit(self, draft: Draft, options: Options, task: CurrentTask) -> tuple[LocalTask, bool]:
        """Gives the child, and whether it is an earlier one with the same idempotency key."""
        try:
            return self._join(draft, options, task)
        except ReachError as error:
            if not draft.detached and is_refusal(error):
                task.blame_child(error)
            raise

    async def recall(self, task: CurrentTask, key: str) -> RecordedStep | None:
        request = Request(child_id(task.task_id, key), STEP, "")
        return self._steps[key] if self._find(request, request.id) else None

    async def record(self, task: CurrentTask, key: str, step: RecordedStep) -> None:
        write_payload(result_name(key), step.result, DEFAULT_LIMITS, "INVALID_ARGUMENT")
        if task.ending:
            raise task.ending
        request = Request(child_id(task.task_id, key), STEP, "")
        if not self._find(request, request.id) and self.refuse_new:
            self.refuse_new(f"ran the step {quote(key)}")
        self._requests[request.id], self._steps[key] = request, step

    def parent_ended(self) -> None:
        for child in self._attached:
            child.cancel("its parent ended; only a detached task outlives its parent")

    def _join(self, draft: Draft, options: Options, task: CurrentTask) -> tuple[LocalTask, bool]:
        input, spec = draft.input, draft.spec
        digest = _digest_of(input)
        draft.place(None if draft.detached else task, DEFAULT_LIMITS)
        if draft.cargo:
            draft.load(Shipped(Payload(), digest))
        for capability in filter(None, (spec.capability, spec.on_complete, spec.webhook and _WEBHOOK)):
            self._admit(capability)
        request = Request(draft.id, spec.capability, digest)
        names: list[object] = [request.id]
        if spec.idempotency_key:
            names.append((spec.capability, spec.idempotency_key))
        for name in names:
            if earlier := self._find(request, name):
                return self._children[earlier.id], earlier.id != request.id
        if self.refuse_new:
            self.refuse_new(f"called {quote(spec.capability)} with {quote(input.text)}")
        work = self._start(NewChild(request.id, spec.capability, input, options, spec.trace_context))
        child = LocalTask(request, work)
        self._children[request.id] = child
        self._requests.update(dict.fromkeys(names, request))
        if not draft.detached:
            self._attached.append(child)
        return child, False

    def _find(self, request: Request, name: object) -> Request | None:
        earlier = self._requests.get(name)
        if earlier is None or (earlier.capability, earlier.digest) == (request.capability, request.digest):
            return earlier
        other = " with other input" if earlier.capability == request.capability else ""
        message = f"task {earlier.id} exists, for {quote(earlier.capability)}{other}"
        raise ReachError("IDEMPOTENCY_CONFLICT", f"{message}; give each different call its own key", task_id=earlier.id)


def _digest_of(value: JsonText) -> str:
    digest = hashlib.sha256(value.text.encode())
    for one in value.attachments:
        digest.update(hashlib.sha256(one.data).digest() + ascii(one.pointer).encode())
    return f"#{digest.hexdigest()}"
