import random
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def split_batch(
    items: Iterable[T], bytes_of: Callable[[T], int], max_bytes: int, max_items: int = sys.maxsize
) -> Iterator[list[T]]:
    """Splits items, in order, into runs within both bounds. One past `max_bytes` by itself makes a run of its own."""
    run: list[T] = []
    total = 0
    for item in items:
        size = bytes_of(item)
        if run and (total + size > max_bytes or len(run) >= max_items):
            yield run
            run, total = [], 0
        run.append(item)
        total += size
    if run:
        yield run


def backoff(failures: int, base: float, most: float) -> float:
    """The wait after `failures` in a row: doubling from `base` to `most`, less up to a quarter as jitter."""
    return min(most, base * 2.0 ** min(failures - 1, 40)) * (1 - random.random() / 4)
