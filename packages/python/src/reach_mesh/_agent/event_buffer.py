"""An attempt's progress and deltas, from when they are emitted until the router has kept them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from reach_mesh._protocol.names import byte_length

EventKind = Literal["progress", "delta"]

_OVERHEAD_BYTES = 192
"""An event's fence, number and framing on the wire, and about its cost in memory."""


class BufferedEvent(NamedTuple):
    number: int
    kind: EventKind
    json: str
    size: int


@dataclass
class EventBudget:
    """The bytes that the buffers of one instance may still hold between them."""

    free_bytes: int


class EventBuffer:
    def __init__(self, budget: EventBudget) -> None:
        self.last = 0
        self._budget = budget
        self._events: dict[int, BufferedEvent] = {}
        self._first = 1
        self._sent = 0

    def add(self, kind: EventKind, json: str) -> None:
        """Past the budget the oldest give way, never the newest. Watchers see the jump in numbers as a gap."""
        self.last += 1
        size = _OVERHEAD_BYTES + byte_length(json)
        self._events[self.last] = BufferedEvent(self.last, kind, json, size)
        self._budget.free_bytes -= size
        while self._budget.free_bytes < 0 and self._first < self.last:
            self.drop_up_to(self._first)

    def take_unsent(self) -> BufferedEvent | None:
        event = self._events.get(max(self._sent + 1, self._first))
        if event is not None:
            self._sent = event.number
        return event

    def drop_up_to(self, number: int) -> None:
        while self._first <= min(number, self.last):
            self._budget.free_bytes += self._events.pop(self._first).size
            self._first += 1

    def rewind(self) -> None:
        """All that it holds count as unsent again."""
        self._sent = 0
