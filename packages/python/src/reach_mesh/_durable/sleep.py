"""A sleep is a child that the router ends by its clock, so a handler that runs again waits only for what is left."""

from typing import Any

from reach_mesh._values import options as rules
from reach_mesh._values.time import Duration, seconds_of

SLEEP = "reach.sleep"

_length = rules.duration()


def sleep_call(duration: Duration, key: str | None) -> tuple[dict[str, float], dict[str, Any]]:
    """The child's input and options."""
    _length("the time of task.sleep", duration)
    rules.check_options("task.sleep", {"key": key}, {"key": rules.name})
    ms = round(seconds_of(duration) * 1000, 3)
    # The default key follows from the input's text, and JavaScript writes 1000.0 as 1000.
    return {"ms": int(ms) if ms == int(ms) else ms}, {"key": key, "delay": duration, "context": None}
