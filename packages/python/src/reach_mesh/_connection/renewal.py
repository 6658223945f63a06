from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def keeping_last(read: Callable[[], T]) -> Callable[[], T]:
    """Only the first reading, which is made at once, may fail: a file is empty for a moment while it is replaced."""
    last = read()

    def current() -> T:
        nonlocal last
        try:
            last = read()
        except Exception:
            pass  # If the last one is no longer good, the router says so.
        return last

    return current
