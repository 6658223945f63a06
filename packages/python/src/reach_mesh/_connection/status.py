"""What a gRPC status means for the user."""

import re
from typing import Any

import grpc
from grpc.aio import AioRpcError

from reach_mesh._connection.tls import ClientTls
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._wire.status_pb2 import ErrorInfo, Status


class NoAnswer(ReachError):
    """The router could not be reached, as opposed to its answering that something behind it could not."""


class HandshakeFailure(NoAnswer):
    """It says what to do, which is not to start a mesh. It may still pass, as when a certificate is renewed."""


def error_of(failure: AioRpcError, peer: str, tls: ClientTls | None) -> ReachError:
    """`peer` names the other side, for a failure that gRPC itself reports."""
    details = failure.details() or ""
    if info := _info_in(failure):
        reason: Any = info.reason
        retryable, task_id, code = (info.metadata.get(key) for key in ("retryable", "taskId", "code"))
        return ReachError(reason, details, retryable=retryable == "true", task_id=task_id, code=code)
    if failure.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:
        return ReachError("TOO_LARGE", f"{details}; send it in smaller parts")
    if failure.code() == grpc.StatusCode.UNIMPLEMENTED:
        return invalid(f"{peer} does not know this call ({details}); check its address and version")
    if fault := _tls_fault_in(details, tls):
        return HandshakeFailure("UNAVAILABLE", f"{peer} {fault}")
    return NoAnswer("UNAVAILABLE", f"{peer} did not answer ({details.rpartition('last error: ')[2]})")


def _info_in(failure: AioRpcError) -> ErrorInfo | None:
    trailers: Any = failure.trailing_metadata() or ()
    for key, value in trailers:
        if key == "grpc-status-details-bin":
            for packed in Status.FromString(value).details:
                if packed.type_url.endswith("/google.rpc.ErrorInfo"):
                    return ErrorInfo.FromString(packed.value)
    return None


_GIVE_CERTIFICATE = "set REACH_TLS_CLIENT_CERT and REACH_TLS_CLIENT_KEY, or TlsOptions(cert=..., key=...)"
# Only while connecting: a connection that was in use and broke is reported otherwise.
_HUNG_UP = re.compile("failed to connect to all.*(Socket closed|reset by peer|Broken pipe|End of TCP|Unwrap failed)")
_TLS_FAULTS = {
    "WRONG_VERSION_NUMBER": "does not use TLS; set REACH_TLS=off here, or REACH_TLS_CERT and REACH_TLS_KEY there",
    "certificate has expired|not yet valid": "has a certificate that is not valid now; renew it, or correct this clock",
    "CERTIFICATE_VERIFY_FAILED": (
        "has a certificate that is not trusted here; "
        "set REACH_TLS_CA, or TlsOptions(ca=...), to the certificate of the authority that signed it"
    ),
    "is not in peer certificate|Hostname Verification": (
        "has a certificate for another name; "
        "call it by a name that it has, or give that as REACH_TLS_SERVER_NAME, or TlsOptions(server_name=...)"
    ),
    "empty address list|Failed to create security|Failed to create secure": (
        "was not called, as gRPC refuses this client's certificate and key; give the two that were made together"
    ),
}


def _tls_fault_in(details: str, tls: ClientTls | None) -> str | None:
    hung_up = _HUNG_UP.search(details)
    if tls is None:
        advice = "if it uses TLS, set REACH_TLS_CA or REACH_TLS=on, or the option tls"
        return f"hung up before it answered; {advice}" if hung_up else None
    for sign, fault in _TLS_FAULTS.items():
        if re.search(sign, details):
            return fault
    if not hung_up and "ALERT" not in details:
        return None
    # Routers give no reason when they refuse a certificate.
    signed = "give one that its REACH_TLS_CLIENT_CA signed for client authentication, and that has not expired"
    advice = signed if tls.has_certificate else _GIVE_CERTIFICATE
    return f"hung up during the TLS handshake; if it asks for a client certificate, {advice}"
