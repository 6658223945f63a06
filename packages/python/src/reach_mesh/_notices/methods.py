"""The methods that publish and subscribe, for both sides."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypedDict

from typing_extensions import Self, Unpack

from reach_mesh._agent.host import Host
from reach_mesh._connection.current_span import span_for
from reach_mesh._connection.current_task import running_notice
from reach_mesh._core import Core
from reach_mesh._facade import Facade
from reach_mesh._notices.notice import BROADCAST_TOPIC, DATA
from reach_mesh._notices.notices import Notices
from reach_mesh._notices.outbox import PublishOutcome
from reach_mesh._notices.recipient import NoticeErrorHandler, NoticeHandler, Recipient
from reach_mesh._notices.subscription import MAX_CONCURRENCY, LiveSubscription
from reach_mesh._protocol.errors import invalid
from reach_mesh._runtime.jobs import run_async, run_blocking
from reach_mesh._values import options as rules
from reach_mesh._values.json import serialize
from reach_mesh._values.time import Duration
from reach_mesh._values.trace_context import trace_context_rule


class PublishOptions(TypedDict, total=False):
    idempotency_key: str | None
    """For 24 h, the same key on the same topic publishes nothing, and gives the earlier notice's id."""
    detached: bool | None
    """Inside a handler, starts a chain of its own. It stays within any `allow`."""
    trace_context: Mapping[str, Any] | None
    """The span that it is sent from, as W3C's headers, in place of OpenTelemetry's current one; `{}` for none."""


class SubscribeOptions(TypedDict, total=False):
    group: str | None
    """Subscribers with the same group and pattern share the notices. One whose handler raises is delivered again."""
    concurrency: int | None
    """How many notices a member of a group handles at once: 1 by default, and at most 64."""
    on_error: NoticeErrorHandler | None
    """Gets what the handler raises, with the notice; or, with `None`, a gap or the end. By default these are logged."""


_PUBLISH_RULES = {"idempotency_key": rules.name, "detached": rules.flag, "trace_context": trace_context_rule}
_SUBSCRIBE_RULES = {"group": rules.name, "concurrency": rules.integer(1, MAX_CONCURRENCY), "on_error": rules.callback}


def _publishing(
    core: Core, topic: str, data: object, options: PublishOptions
) -> Callable[[], Awaitable[PublishOutcome]]:
    rules.name("the topic", topic)
    rules.check_options("publish", options, _PUBLISH_RULES)
    written = serialize(DATA, data, "INVALID_ARGUMENT")
    key, detached = options.get("idempotency_key"), bool(options.get("detached"))
    # The span of the notice that it leaves would otherwise keep it in that one's trace.
    span = None if detached and running_notice.get() else span_for(options.get("trace_context"))
    return lambda: core.part(Notices).outbox.publish(topic, written, key, detached, span)


def _subscribing(
    core: Core, host: Host, pattern: str, handler: NoticeHandler, options: SubscribeOptions
) -> Callable[[], Awaitable[LiveSubscription]]:
    rules.name("the pattern", pattern)
    rules.callback("the handler of subscribe", handler)
    rules.check_options("subscribe", options, _SUBSCRIBE_RULES)
    group, concurrency = options.get("group"), options.get("concurrency") or 1
    if group is None and concurrency > 1:
        raise invalid('option "concurrency" of subscribe needs a "group": outside one, notices are handled in order')
    recipient = Recipient(host, handler, options.get("on_error"))
    return lambda: core.part(Notices).subscribe(pattern, recipient, group, concurrency)


class Subscription:
    """As a context manager, it is closed on leaving."""

    def __init__(self, live: LiveSubscription) -> None:
        self._live = live

    def close(self) -> None:
        """Starts no more handlers, and waits up to 30 s for those that are running. In one, it only begins to."""
        run_blocking(self._live.close)

    def wait_closed(self, timeout: Duration | None = None) -> bool:
        """Blocks until it is closed, by this program or by the mesh; or gives `False` after `timeout`."""
        return run_blocking(lambda: self._live.wait_closed(timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSubscription:
    """As a context manager, it is closed on leaving."""

    def __init__(self, live: LiveSubscription) -> None:
        self._live = live

    async def close(self) -> None:
        """Starts no more handlers, and waits up to 30 s for those that are running. In one, it only begins to."""
        await run_async(self._live.close)

    async def wait_closed(self, timeout: Duration | None = None) -> bool:
        """Waits until it is closed, by this program or by the mesh; or gives `False` after `timeout`."""
        return await run_async(lambda: self._live.wait_closed(timeout))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Noticing(Facade):
    def publish(self, topic: str, data: object = None, **options: Unpack[PublishOptions]) -> PublishOutcome:
        """Sends a notice to the topic's subscribers, and returns once the mesh has it."""
        return self._core.run_blocking(_publishing(self._core, topic, data, options))

    def broadcast(self, data: object = None, **options: Unpack[PublishOptions]) -> PublishOutcome:
        """Sends a notice to the `on_broadcast` of every instance."""
        return self.publish(BROADCAST_TOPIC, data, **options)

    def subscribe(self, pattern: str, handler: NoticeHandler, **options: Unpack[SubscribeOptions]) -> Subscription:
        """Every matching notice that is published after this returns reaches `handler`, or another of its group.

        A plain handler runs on a thread, and an async one on a loop that has a thread of its own.
        """
        subscribing = _subscribing(self._core, Host(), pattern, handler, options)
        return Subscription(self._core.run_blocking(subscribing, LiveSubscription.begin_closing))


class AsyncNoticing(Facade):
    async def publish(self, topic: str, data: object = None, **options: Unpack[PublishOptions]) -> PublishOutcome:
        """Sends a notice to the topic's subscribers, and returns once the mesh has it."""
        return await self._core.run_async(_publishing(self._core, topic, data, options))

    async def broadcast(self, data: object = None, **options: Unpack[PublishOptions]) -> PublishOutcome:
        """Sends a notice to the `on_broadcast` of every instance."""
        return await self.publish(BROADCAST_TOPIC, data, **options)

    async def subscribe(
        self, pattern: str, handler: NoticeHandler, **options: Unpack[SubscribeOptions]
    ) -> AsyncSubscription:
        """Every matching notice that is published after this returns reaches `handler`, or another of its group.

        An async handler runs on this loop, and a plain one on a thread.
        """
        subscribing = _subscribing(self._core, Host.here(), pattern, handler, options)
        return AsyncSubscription(await self._core.run_async(subscribing, LiveSubscription.begin_closing))
