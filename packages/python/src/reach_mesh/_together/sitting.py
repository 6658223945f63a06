import hashlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from reach_mesh._agent.runner import steps_of
from reach_mesh._caller.draft import Draft
from reach_mesh._connection.current_task import current_task
from reach_mesh._core import Core
from reach_mesh._durable.steps import read_result
from reach_mesh._protocol.errors import invalid
from reach_mesh._protocol.limits import MAX_NAME_BYTES
from reach_mesh._protocol.names import byte_length, cut_text
from reach_mesh._together.matter import Matter
from reach_mesh._values.json import compact

_HASH_LENGTH = 32


class Sitting:
    """One gathering or decision. In a handler, whatever depends on timing is recorded under its key.

    Every SDK makes the keys alike. Changing one would make sittings in flight ask twice.
    """

    def __init__(self, core: Core, matter: Matter) -> None:
        self.core = core
        self.matter = matter
        shared = matter.shared
        self._asker = current_task(core.connection.namespace)
        self.task = None if shared.get("detached") else self._asker
        """The parent of its tasks."""
        self._key: str | None = shared.get("key")
        if not self.task and self._key is not None:
            raise invalid(f'option "key" of {matter.kind} has a meaning only in a handler; leave it out')
        if self.task and self._key is None:
            whom = compact([matter.capability, *(shared.get(it) for it in ("agent_tags", "version", "context"))])
            asked = f"{matter.kind}-{_hash(whom + matter.input.text)}"
            self._key = f"{asked}#{self.task.occurrence(asked)}"

    def key_of(self, part: str) -> str | None:
        """Its own parts begin with one "~"."""
        if self._key is None:
            return None
        key = f"{self._key}/{part}"
        if byte_length(key) <= MAX_NAME_BYTES:
            return key
        return f"{cut_text(key, MAX_NAME_BYTES - _HASH_LENGTH - 1)}~{_hash(key)}"

    def key_of_agent(self, agent: str) -> str | None:
        return self.key_of(f"~{agent}" if agent.startswith("~") else agent)

    async def call(self, capability: str, input: object, options: Mapping[str, Any], no_fallback: bool = False) -> Any:
        """A task that is detached still names the handler, whose `allow` binds it."""
        draft = Draft(capability, input, {**options, "detached": self.matter.shared.get("detached")})
        draft.spec.no_fallback = no_fallback
        return await self.core.caller.call_draft(draft, self._asker)

    async def step(self, part: str, work: Callable[[], Awaitable[Any]]) -> Any:
        key = self.key_of(part)
        return await (self.core.part(steps_of).step(self.task, key, work) if self.task and key else work())

    async def record(self, part: str, value: object) -> None:
        async def give() -> object:
            return value

        await self.step(part, give)

    async def recall(self, part: str) -> Any:
        key = self.key_of(part)
        if not (self.task and key):
            return None
        result = await self.core.part(steps_of).recall(self.task, key)
        return result and read_result(key, result)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]
