from reach_mesh._protocol.errors import ReachError

_PATIENCE_HEARTBEATS = 3
"""Slots that stay blocked for this many heartbeats are worth a word."""


class Slots:
    """What takes an instance's slots. A suspended handler takes none."""

    def __init__(self) -> None:
        self.active = 0
        """Handlers of live attempts."""
        self.lingering = 0
        """Handlers that were aborted, and have not stopped."""
        self._blocked_heartbeats = 0

    def are_full(self, concurrency: int) -> bool:
        """Only lingering handlers can make it so, since the router counts the others itself."""
        return self.lingering > 0 and self.active + self.lingering >= concurrency

    def review(self, concurrency: int) -> ReachError | None:
        """For each heartbeat. It gives a complaint, once, when lingering handlers have long held every slot."""
        self._blocked_heartbeats = 0 if self.lingering < concurrency else self._blocked_heartbeats + 1
        if self._blocked_heartbeats != _PATIENCE_HEARTBEATS:
            return None
        return ReachError(
            "HANDLER_FAILED",
            f"it takes no work, as every slot ({concurrency}) is held by a handler that was canceled and has not "
            "stopped; have handlers look at task.canceled, and give a timeout to what they wait for",
        )
