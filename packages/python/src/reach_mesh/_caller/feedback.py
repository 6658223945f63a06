from dataclasses import dataclass

from reach_mesh._connection.connection import Connection
from reach_mesh._values.options import fraction
from reach_mesh._wire.feedback_pb2 import FeedbackService, GiveFeedbackRequest


@dataclass(frozen=True, slots=True)
class FeedbackReceipt:
    """In whose profile a score counts."""

    agent: str
    agent_version: str


async def give_feedback(connection: Connection, task_id: str, score: float) -> FeedbackReceipt | None:
    fraction("the score", score)
    rated = await connection.unary(FeedbackService.give_feedback, GiveFeedbackRequest(task_id=task_id, score=score))
    return FeedbackReceipt(rated.agent, rated.agent_version) if rated.agent else None
