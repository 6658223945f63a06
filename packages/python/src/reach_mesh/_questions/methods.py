"""The methods by which a person answers, for both sides."""

from datetime import datetime

from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._questions.questions import AnswerReceipt, answer, question, questions
from reach_mesh._values.json import serialize


class Answering(Facade):
    questions = blocking(questions)
    question = blocking(question)

    def answer(self, id: str, value: object, *, asked_at: datetime | None = None) -> AnswerReceipt:
        """Answers as this connection's identity. An approval takes a `bool`, or `{"approved": ..., "reason": ...}`.

        After `INVALID_INPUT` or `PERMISSION_DENIED` the question is still open. The same answer can be sent again.
        A task's approvals share its id: with the `asked_at` of the one that was read, any other stays open.
        """
        written = serialize("the answer", value, "INVALID_INPUT")
        return self._core.run_blocking(lambda: answer(self._core, id, written, asked_at))


class AsyncAnswering(Facade):
    questions = awaitable(questions)
    question = awaitable(question)

    async def answer(self, id: str, value: object, *, asked_at: datetime | None = None) -> AnswerReceipt:
        """Answers as this connection's identity. An approval takes a `bool`, or `{"approved": ..., "reason": ...}`.

        After `INVALID_INPUT` or `PERMISSION_DENIED` the question is still open. The same answer can be sent again.
        A task's approvals share its id: with the `asked_at` of the one that was read, any other stays open.
        """
        written = serialize("the answer", value, "INVALID_INPUT")
        return await self._core.run_async(lambda: answer(self._core, id, written, asked_at))
