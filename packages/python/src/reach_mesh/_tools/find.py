from dataclasses import dataclass
from weakref import WeakSet

from typing_extensions import Unpack

from reach_mesh._connection.connection import Connection
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError, log
from reach_mesh._protocol.limits import MAX_FIND_MATCHES, MAX_FIND_QUERY_BYTES
from reach_mesh._registry.capabilities import CapabilityClaims, claims_of
from reach_mesh._tools.filter import FILTER_RULES, CapabilityFilter, filter_message
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import whole_text
from reach_mesh._wire import catalog_pb2 as wire


@dataclass(frozen=True, slots=True, kw_only=True)
class FoundCapability(CapabilityClaims):
    capability: str
    """Its name, as `call` takes it."""
    score: float
    """Above 0, and at most 1."""


class FindOptions(CapabilityFilter, total=False):
    limit: int | None
    """5 by default, and at most 100."""


_RULES: rules.Rules = {**FILTER_RULES, "limit": rules.integer(1, MAX_FIND_MATCHES)}

_warned: WeakSet[Connection] = WeakSet()
"""So that a model which is down makes one warning, and not one for each search."""


async def find(core: Core, text: str, **options: Unpack[FindOptions]) -> list[FoundCapability]:
    """The capabilities that the caller may call which fit a request in plain words, the best first; or none."""
    _check_text(text)
    rules.check_options("find", options, _RULES)
    connection = core.connection
    wanted = filter_message(connection, options)
    if wanted is None:
        return []
    request = wire.FindCallableRequest(query=text, limit=options.get("limit") or 0, filter=wanted)
    found = await connection.unary(wire.CatalogService.find_callable, request, principal=connection.author())
    _warn_once(connection, found.warning)
    return [_to_found(match) for match in found.matches]


def _warn_once(connection: Connection, warning: str) -> None:
    if not warning:
        _warned.discard(connection)
    elif connection not in _warned:
        _warned.add(connection)
        log.warning("%s", warning)


def _check_text(text: str) -> None:
    whole_text("the text to find by", text)
    if (size := len(text.encode())) > MAX_FIND_QUERY_BYTES:
        message = f"the text to find by is {size} bytes, and the limit is {MAX_FIND_QUERY_BYTES}"
        raise ReachError("TOO_LARGE", f"{message}; say what is wanted in a sentence or two")


def _to_found(match: wire.Match) -> FoundCapability:
    return FoundCapability(**claims_of(match.capability), capability=match.capability.name, score=match.score)
