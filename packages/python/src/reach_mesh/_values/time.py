import math
from datetime import datetime, timedelta, timezone

Duration = float | timedelta
"""Seconds, or a `timedelta`."""

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def seconds_of(duration: Duration) -> float:
    return duration.total_seconds() if isinstance(duration, timedelta) else duration


def ms_of(duration: Duration) -> int:
    """Rounded up, so that a wait is never short; but not for a float's last digit, as 1.1 * 1000 has."""
    return math.ceil(round(seconds_of(duration) * 1000, 3))


def time_of(at_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at_ms)


def time_if_set(at_ms: int) -> datetime | None:
    """The protocol gives 0 for a time that has not come."""
    return time_of(at_ms) if at_ms else None
