"""One attempt's run of a framework's loop: all that the adapters have in common."""

import threading
from contextvars import ContextVar
from types import TracebackType
from typing import Any

from typing_extensions import Self

from reach_mesh._agent.failure import PermanentError
from reach_mesh._agent.task import AsyncTask, Task
from reach_mesh._connection.current_task import Release
from reach_mesh._frameworks.definition import Settings
from reach_mesh._frameworks.rate_limit import retry_after_of
from reach_mesh._runtime.loop import post
from reach_mesh._values.json import compact
from reach_mesh._values.usage import Usage

current_run: "ContextVar[FrameworkRun | None]" = ContextVar("reach_mesh.framework_run", default=None)


class FrameworkRun:
    """Frameworks catch, wrap and retry errors. So what must end the run is kept here, refuses every later round, and
    is what leaves the `with`, whatever the framework has made of it. Any thread may use it.
    """

    def __init__(self, task: Task | AsyncTask, settings: Settings) -> None:
        self.task = task
        self._settings = settings
        self._rounds = 0
        self._lock = threading.Lock()
        self._halted: Exception | None = None
        self._releases: list[Release] = []

    def __enter__(self) -> Self:
        # Parking would start the loop again, and a model that then asks in other words starts another slow child,
        # and is parked again, for ever.
        post(lambda: self._releases.append(self.task._attempt.begin_errand()))
        self._token = current_run.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        current_run.reset(self._token)
        post(lambda: self._releases.pop()())
        if error is not None and not isinstance(error, Exception):
            return
        ending = self.ending or (error and retry_after_of(error))
        if ending and ending is not error:
            raise ending

    @property
    def ending(self) -> Exception | None:
        return self.task.cancel_reason or self._halted

    @property
    def context_id(self) -> str | None:
        """The entry to assemble for the prompt."""
        entry = self.task.context
        return entry.id if entry and not entry.hidden and self._settings.context_tokens else None

    def halt(self, error: Exception) -> None:
        self._halted = self._halted or error

    def raise_if_ended(self) -> None:
        if ending := self.ending:
            raise ending

    def begin_round(self) -> None:
        """Before each call of a model."""
        with self._lock:
            self._rounds = round = self._rounds + 1
        most = self._settings.max_rounds
        if round > most:
            message = f"the agent has not finished after {most} calls of its model; ask for less, or raise max_rounds"
            self.halt(PermanentError(message, code="MAX_ROUNDS", details={"maxRounds": most}))
        self.raise_if_ended()
        self.task.progress({"round": round})

    def emit(self, text: str) -> None:
        self.raise_if_ended()
        if text:
            self.task.emit(text)

    def used(self, input_tokens: int, output_tokens: int) -> None:
        price = self._settings.cost
        try:
            cost = price(Usage(input_tokens, output_tokens)) if price else None
            self.task.usage(input_tokens=input_tokens, output_tokens=output_tokens, cost=cost)
        except Exception as error:
            self.halt(error)

    async def context(self, task: AsyncTask) -> str:
        id = self.context_id
        return (await task.mesh.context.assemble(id, max_tokens=self._settings.context_tokens)).text if id else ""

    def prompt(self, context: str, input: Any) -> str:
        """The context is other agents' words, so it goes in with the request, and never among the instructions."""
        request = compact(input) if self._settings.has_own_input else input["prompt"]
        return f"{context}\n\n{request}" if context else str(request)
