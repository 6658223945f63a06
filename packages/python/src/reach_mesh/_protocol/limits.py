"""The protocol's fixed limits, and those that a router announces. Times are in seconds."""

from dataclasses import dataclass

from reach_mesh._wire.stream_pb2 import Welcome

PROTOCOL_VERSION = 1

DEFAULT_ADDRESS = "127.0.0.1:8478"
DEFAULT_NAMESPACE = "default"
ANONYMOUS = "anonymous"

FRAME_BYTES = 1024 * 1024
"""A batch is split here, so that one more item of the greatest size still fits in gRPC's 4 MiB."""

MAX_NAME_BYTES = 256
MAX_JSON_DEPTH = 128
MAX_LABELS = 32
MAX_TAGS = 32
MAX_ALLOW_PATTERNS = 64
MAX_ERROR_BYTES = 8 * 1024
MAX_DURATION = 3650 * 24 * 60 * 60
MAX_ATTEMPTS = 100
MAX_DEPENDENCIES = 1000
MAX_AWAITED_TASKS = 20_000
MAX_PARENTS = 1000
MAX_FIND_QUERY_BYTES = 8 * 1024
MAX_FIND_MATCHES = 100
MAX_SAFE_INTEGER = 2**53 - 1
"""The greatest count that routers keep exactly."""

CHUNK_BYTES = 512 * 1024
SALT_BYTES = 32
MAX_ATTACHMENTS = 1000
MAX_REFERENCE_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class RouterLimits:
    """What routers say of themselves, with the values that hold until one has."""

    lease: float = 15.0
    park_after: float = 60.0
    max_suspended: int = 1000
    max_inline_payload_bytes: int = 512 * 1024
    max_payload_bytes: int = 64 * 1024 * 1024
    max_rpc_tasks: int = 10_000


DEFAULT_LIMITS = RouterLimits()


def limits_of(welcome: Welcome) -> RouterLimits:
    return RouterLimits(
        lease=welcome.lease_ms / 1000 or DEFAULT_LIMITS.lease,
        park_after=welcome.park_after_ms / 1000 or DEFAULT_LIMITS.park_after,
        max_suspended=welcome.max_suspended or DEFAULT_LIMITS.max_suspended,
        max_inline_payload_bytes=welcome.max_inline_payload_bytes or DEFAULT_LIMITS.max_inline_payload_bytes,
        max_payload_bytes=welcome.max_payload_bytes or DEFAULT_LIMITS.max_payload_bytes,
        max_rpc_tasks=welcome.max_rpc_tasks or DEFAULT_LIMITS.max_rpc_tasks,
    )
