from typing import Any


def number_if_set(message: Any, field: str) -> float | None:
    """For an `optional` number of the protocol, which reads as 0 when it is absent."""
    return getattr(message, field) if message.HasField(field) else None
