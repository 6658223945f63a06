import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._payloads.receive import INPUT, inline_json_of, names_blobs, receive
from reach_mesh._protocol.names import new_id
from reach_mesh._registry.capabilities import JsonSchema
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import at_ms, check_arguments, moment, whole_text
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.json import JsonText, read_json, write_json
from reach_mesh._values.time import time_if_set, time_of
from reach_mesh._wire import question_pb2 as wire
from reach_mesh._wire.question_pb2 import QuestionService

QuestionKind = Literal["question", "approval"]

_kinds: "EnumNames[QuestionKind, wire.QuestionKind.ValueType]" = EnumNames(wire.QuestionKind)


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """A handler's question, or a task that is held until somebody approves it."""

    id: str
    """What `answer` takes. It is a task's id too, so `why` and `task` take it."""
    kind: QuestionKind
    text: str
    task_id: str
    """The task whose handler asks, or the task that is held."""
    capability: str
    key: str | None
    """Its name within that task, if the handler gave it one."""
    agent: str
    """The agent that asks, or the caller of the task that is held."""
    requester: str
    """Who asked for the first task of the chain."""
    origin_id: str
    """The id of that task. Several chains may share a trace."""
    trace_id: str
    labels: dict[str, str]
    context_id: str | None
    """The id of the entry that it carries."""
    schema: JsonSchema | None
    approvers: list[str]
    """Who may answer; anybody, if it is empty."""
    barred: list[str]
    """Who may not, since the request is their own."""
    asked_at: datetime
    deadline: datetime | None
    has_default: bool
    """Whether the deadline counts as the answer `default`, which may be `None`. If not, the task then fails."""
    default: Any
    input: Any
    """Of the task that is held. A list leaves out one that travels by reference, which `question(id)` fetches."""


@dataclass(frozen=True, slots=True)
class QuestionPage:
    questions: list[Question]
    """Oldest first."""
    next: str | None
    """The `page` by which to ask for more; `None` on the last."""
    total: int | None
    """The open questions of the namespace, whatever the filter; `None` for a token that may not read them all."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AnswerReceipt:
    """An answer as the mesh has recorded it."""

    by: str
    at: datetime
    approved: bool | None
    """For an approval: whether it was given."""
    asks_again: bool
    """The task was approved, and now needs another approval."""


_RULES: rules.Rules = {
    "kind": rules.one_of(_kinds.names),
    "capability": rules.name,
    "agent": rules.name,
    "approver": rules.name,
    "trace_id": rules.an_id,
    "labels": rules.labels,
    "limit": rules.integer(1, 1_000),
    "page": whole_text,
}


async def questions(
    core: Core,
    *,
    kind: QuestionKind | None = None,
    capability: str | None = None,
    agent: str | None = None,
    approver: str | None = None,
    trace_id: str | None = None,
    labels: Mapping[str, str] | None = None,
    limit: int | None = None,
    page: str | None = None,
) -> QuestionPage:
    """Up to `limit` questions that wait for a person, 50 by default. With `approver`, those that it may answer."""
    check_arguments("questions", locals(), _RULES)
    wanted = wire.QuestionFilter(
        kind=_kinds.number_of(kind) if kind else wire.QUESTION_KIND_UNSPECIFIED,
        capability=capability or "",
        agent=agent or "",
        approver=approver or "",
        trace_id=trace_id or "",
        labels=dict(labels or {}),
    )
    request = wire.ListQuestionsRequest(filter=wanted, limit=limit or 50, page_token=page or "")
    found: list[Question] = []
    async for part in pages(core.connection, QuestionService.list_questions, request):
        found += (_to_question(it, _inline_input(it)) for it in part.questions)
        request.limit -= len(part.questions)
        if not request.limit:
            break
    return QuestionPage(found, part.next_page_token or None, part.total if part.HasField("total") else None)


async def question(core: Core, id: str) -> Question:
    """An open question. It raises `VERSION_CONFLICT`, saying what happened, if that is closed."""
    rules.an_id("the question's id", id)
    found = (await core.connection.unary(QuestionService.get_question, wire.GetQuestionRequest(id=id))).question
    return _to_question(found, await receive(core.connection, INPUT, found.input))


async def answer(core: Core, id: str, value: JsonText, asked_at: datetime | None) -> AnswerReceipt:
    rules.an_id("the question's id", id)
    check_arguments("answer", locals(), {"asked_at": moment})
    connection = core.connection
    text = write_json("the answer", value, connection.limits.max_inline_payload_bytes, "INVALID_INPUT")
    request = wire.AnswerQuestionRequest(id=id, value_json=text, request_id=new_id(), asked_at_ms=at_ms(asked_at))
    taken = await connection.unary(QuestionService.answer_question, request, principal=connection.author())
    approved = taken.approved if taken.kind == wire.QUESTION_KIND_APPROVAL else None
    return AnswerReceipt(by=taken.by, at=time_of(taken.at_ms), approved=approved, asks_again=taken.asks_again)


def _inline_input(question: wire.Question) -> Any:
    return None if names_blobs(question.input) else read_json(inline_json_of(question.input), *INPUT)


def _to_question(question: wire.Question, input: Any) -> Question:
    return Question(
        id=question.id,
        kind=_kinds.name_of(question.kind, "question"),
        text=question.text,
        task_id=question.task_id,
        capability=question.capability,
        key=question.key or None,
        agent=question.agent,
        requester=question.requester,
        origin_id=question.origin_id,
        trace_id=question.trace_id,
        labels=dict(question.labels),
        context_id=question.context_id or None,
        schema=json.loads(question.schema_json or "null"),
        approvers=list(question.approvers),
        barred=list(question.barred),
        asked_at=time_of(question.asked_at_ms),
        deadline=time_if_set(question.deadline_at_ms),
        has_default=bool(question.default_json),
        default=read_json(question.default_json or "null", "the question's default"),
        input=input,
    )
