from dataclasses import dataclass
from typing import Literal

from grpc.aio import AioRpcError

from reach_mesh._connection.connection import Connection, closed_error
from reach_mesh._connection.status import HandshakeFailure
from reach_mesh._protocol.errors import ReachError
from reach_mesh._runtime.loop import all_of
from reach_mesh._values.enums import EnumNames
from reach_mesh._wire import checkup_pb2 as wire

FindingLevel = Literal["ok", "warning", "failure"]

_RELEASE = "0.1.0"
"""A test holds it to the mesh's, as another does the distribution's."""
_TIMEOUT = 12.0
"""Longer than a router waits for the slowest part behind it."""

_levels: "EnumNames[FindingLevel, wire.Level.ValueType]" = EnumNames(wire.Level)


@dataclass(frozen=True, slots=True)
class DoctorFinding:
    level: FindingLevel
    """With a warning the mesh works, but may lose work, or holds some back."""
    check: str
    """Such as "reachable", "version", "authentication", "tls" or "persistence"."""
    subject: str
    """What was examined, such as "Redis at 10.0.0.5:6379"."""
    message: str
    next_step: str | None = None


async def doctor(connection: Connection) -> list[DoctorFinding]:
    """What several routers say alike is given once, and findings on one subject stand together."""
    if connection.closed:
        raise closed_error()
    answers = await all_of(*(_examine(connection, router) for router in range(len(connection.addresses))))
    distinct = dict.fromkeys(finding for answer in answers for finding in answer)
    subjects = [answer[0].subject for answer in answers] + [finding.subject for finding in distinct]
    return sorted(distinct, key=lambda finding: subjects.index(finding.subject))


async def _examine(connection: Connection, router: int) -> list[DoctorFinding]:
    channel = connection.dial(router)
    try:
        answer = await channel.unary(wire.CheckupService.examine, wire.ExamineRequest(), connection.self, _TIMEOUT)
    except AioRpcError as failure:
        return [_failure(channel.peer, channel.error_of(failure))]
    finally:
        channel.close()
    subject = f"the {answer.service} at {connection.addresses[router]}"
    return [_version(subject, answer.version)] + [
        DoctorFinding(
            _levels.name_of(it.level, "warning"), it.check, it.subject or subject, it.message, it.next_step or None
        )
        for it in answer.findings
    ]


def _version(subject: str, version: str) -> DoctorFinding:
    if version == _RELEASE:
        return DoctorFinding("ok", "version", subject, f"version {version}")
    message = f"it runs version {version}, and was asked by version {_RELEASE}"
    return DoctorFinding("warning", "version", subject, message, "run one version everywhere, once any upgrade is over")


def _failure(subject: str, error: ReachError) -> DoctorFinding:
    if error.reason in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        advice = 'set REACH_TOKEN to a token that was made with "--read config"'
        return DoctorFinding("failure", "token", subject, error.message, advice)
    if isinstance(error, HandshakeFailure):
        fault, _, advice = error.message.partition("; ")
        return DoctorFinding("failure", "tls", subject, fault, advice)
    advice = 'start it, as with "reach dev", or correct the url or REACH_URL'
    return DoctorFinding("failure", "reachable", subject, error.message, advice)
