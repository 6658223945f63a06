"""SIGTERM drains every agent of the process that has not asked to be left out."""

import os
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Protocol


class Listener(Protocol):
    @property
    def is_awaited(self) -> bool:
        """Whether the main thread waits for it to close, and so will go on from there by itself."""

    def terminate(self) -> None:
        """Begins to drain. It is called from a signal handler, so it must take no lock."""


class _Sigterm:
    def __init__(self) -> None:
        self._listeners: set[Listener] = set()
        self._previous: Callable[[int, FrameType | None], object] | int | None = signal.SIG_DFL
        self._dismissed: tuple[Listener, ...] = ()
        """Those that a signal has told to drain, where nothing of the program's has heard it."""
        self._exiting = False
        self._passing_on = False

    def add(self, listener: Listener) -> None:
        """Only the main thread can set a handler, so from another this counts only if one is set already."""
        self._listeners.add(listener)
        if _on_main_thread() and not self._is_set():
            self._previous = signal.signal(signal.SIGTERM, self._handle)

    def remove(self, listener: Listener) -> None:
        """From any thread."""
        self._listeners.discard(listener)
        dismissed = self._dismissed
        if not dismissed or not self._listeners.isdisjoint(dismissed):
            return
        self._dismissed = ()
        # A handler takes away the signal's own ending, so this one exits, unless the program has a plan.
        if not any(each.is_awaited for each in dismissed):
            self._exiting = True
            _interrupt_main_thread()

    def restore(self) -> None:
        """Gives the signal back, if no agent needs it. Until then the handler passes it on."""
        if not self._listeners and not self._exiting and _on_main_thread() and self._is_set():
            signal.signal(signal.SIGTERM, signal.SIG_DFL if self._previous is None else self._previous)

    def forget(self) -> None:
        """A forked child has none of the agents, and must die when its pool terminates it."""
        self._listeners.clear()
        self._dismissed, self._exiting = (), False
        self.restore()

    def _is_set(self) -> bool:
        return signal.getsignal(signal.SIGTERM) == self._handle

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self._exiting:
            # What the program does on its way out is not cut short by a second signal.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            raise SystemExit(0)
        listeners = tuple(self._listeners)
        if self._previous == signal.SIG_DFL and self._is_set():
            self._dismissed = listeners
            if not listeners:
                self.restore()
                signal.raise_signal(signal.SIGTERM)
        for listener in listeners:
            listener.terminate()
        # The program's handler may itself pass the signal on to this one, if it was set between two agents.
        if callable(self._previous) and not self._passing_on:
            self._passing_on = True
            try:
                self._previous(number, frame)
            finally:
                self._passing_on = False


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _interrupt_main_thread() -> None:
    """Only a real signal wakes it from a sleep or a lock."""
    main = threading.main_thread().ident
    if main is not None and hasattr(signal, "pthread_kill"):
        signal.pthread_kill(main, signal.SIGTERM)
    else:
        signal.raise_signal(signal.SIGTERM)


sigterm = _Sigterm()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=sigterm.forget)
