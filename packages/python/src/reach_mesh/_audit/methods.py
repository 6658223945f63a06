"""Who did what, and who is held, for both sides."""

from reach_mesh._audit.lines import audit
from reach_mesh._audit.surges import held_callers, release_caller
from reach_mesh._facade import Facade, async_stream, awaitable, blocking, blocking_stream


class Auditing(Facade):
    audit = blocking_stream(audit)
    held_callers = blocking(held_callers)
    release_caller = blocking(release_caller)


class AsyncAuditing(Facade):
    audit = async_stream(audit)
    held_callers = awaitable(held_callers)
    release_caller = awaitable(release_caller)
