"""What users say of an agent, and the checks of it."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, TypedDict

from reach_mesh._agent.schema import Schema
from reach_mesh._agent.task import AsyncTask, Task
from reach_mesh._notices.notice import Notice
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values import options as rules
from reach_mesh._values.time import Duration

Handler = (
    Callable[[Any, Task], object]
    | Callable[[Any, AsyncTask], Awaitable[object]]
    # For the tasks of `reach types --python`, which a type checker takes for subclasses.
    | Callable[[Any, Any], object]
    | Callable[[Any], object]
    | Callable[[], object]
)
"""Does one task. What it returns is the output; what it raises is retried, unless it is a `PermanentError`."""


class CapabilityOptions(TypedDict, total=False):
    description: str | None
    """By default the handler's docstring."""
    examples: Collection[object] | None
    """Requests in plain words, or sample inputs."""
    version: str | None
    """Semver; by default the agent's."""
    idempotent: bool | None
    """Says that running it twice does no more than running it once, so that `exactly_once` may retry a lost attempt."""
    confidence: float | None
    """From 0 to 1: how well the agent believes that it does this. By default the agent's."""
    input: Schema
    """A type, in place of the handler's annotation; or a JSON Schema, in place of the one made from that."""
    output: Schema


class CapabilityDefinition(CapabilityOptions):
    handler: Handler


class CardOptions(TypedDict, total=False):
    """The parts of an agent's card that `update` can replace."""

    version: str | None
    """Semver; "0.0.0" by default."""
    description: str | None
    tags: Collection[str] | None
    concurrency: int | None
    """How many tasks this instance runs at once; 10 by default."""
    confidence: float | None
    """From 0 to 1, for those of its capabilities that give none. The strategy `profile` weighs it."""
    metadata: Mapping[str, Any] | None
    """Any JSON object."""
    capabilities: Mapping[str, Handler | CapabilityDefinition] | None


class AgentOptions(CardOptions, total=False):
    drain_timeout: Duration | None
    """How long handlers get to finish on SIGTERM, on `reach drain`, and by default on `close`; 30 s by default."""
    drain_on_sigterm: bool | None
    """`False` leaves the signal alone."""
    on_broadcast: Callable[[Notice], object] | None
    """Gets each `mesh.broadcast`. It may be plain or async."""
    on_error: Callable[[ReachError], object] | None
    """Gets trouble that has no caller, such as losing the mesh. By default that is logged as a warning."""


CAPABILITY_RULES: rules.Rules = {
    "description": rules.text,
    "examples": rules.list_of(rules.anything),
    "version": rules.name,
    "idempotent": rules.flag,
    "confidence": rules.fraction,
    "input": rules.anything,
    "output": rules.anything,
    "handler": rules.callback,
}

CARD_RULES: rules.Rules = {
    "version": rules.name,
    "description": rules.text,
    "tags": rules.tags,
    "concurrency": rules.integer(1, 2**31 - 1),
    "confidence": rules.fraction,
    "metadata": rules.record,
    "capabilities": rules.record,
}

AGENT_RULES: rules.Rules = {
    **CARD_RULES,
    "drain_timeout": rules.duration(),
    "drain_on_sigterm": rules.flag,
    "on_broadcast": rules.callback,
    "on_error": rules.callback,
}
