"""The user's side of `submit_many`: items are drawn and drafted where the user is, and sent while more are drawn."""

from collections import deque
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from typing import Any

from reach_mesh._caller.draft import Draft
from reach_mesh._caller.item_graph import ItemResult
from reach_mesh._caller.many_run import ManyRun, Refused
from reach_mesh._caller.task_options import SHARED_RULES, TASK_RULES, dependency
from reach_mesh._connection.current_task import current_task, refuse_under_test, running_task
from reach_mesh._core import Core
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import FRAME_BYTES, MAX_DEPENDENCIES
from reach_mesh._runtime.jobs import Home, loop_home, thread_home
from reach_mesh._runtime.loop import post
from reach_mesh._values.options import check_options, list_of, mistyped, name, record, with_defaults

_WINDOW_BYTES = 8 * FRAME_BYTES
"""Enough unanswered frames to keep a router busy. No more items are drawn until half of that is answered."""
_ITEM_BYTES = 512
"""What an item counts for beside its input."""


def _key_or_dependency(what: str, value: object) -> None:
    (name if isinstance(value, str) else dependency)(what, value)


_ITEM_RULES = {**TASK_RULES, "depends_on": list_of(_key_or_dependency, MAX_DEPENDENCIES)}
_MANY_RULES = {**SHARED_RULES, "batch": name}


class _Feed:
    def __init__(self, core: Core, options: Mapping[str, Any], home: Callable[[], Home]) -> None:
        refuse_under_test()
        check_options("submit_many", options, _MANY_RULES)
        self._defaults = dict(options)
        self._batch, self._budget = self._defaults.pop("batch", None), self._defaults.pop("budget", None)
        if self._budget and not self._batch:
            advice = 'name one with "batch", or give each item a "budget" of its own'
            raise invalid(f"the budget of submit_many is that of its batch, and it has none; {advice}")
        self._core = core
        self._home = home
        self._drawn: deque[Draft | Refused] = deque()
        self._room = _WINDOW_BYTES
        self._taking = False
        self._run: ManyRun | None = None

    def offer(self, item: object) -> bool:
        """False when the window is full, and `make_room` must be waited for."""
        draft = self._draft(item)
        self._room -= _ITEM_BYTES + (draft.input.size if isinstance(draft, Draft) else 0)
        self._drawn.append(draft)
        if not self._taking:
            self._taking = True
            self._core.run_unawaited(self._take)
        return self._room > 0

    def abandon(self) -> None:
        def give_up() -> None:
            self._drawn.clear()
            if self._run:
                self._run.abandon()

        post(give_up)

    async def make_room(self) -> None:
        await (await self._take()).in_flight_at_most(_WINDOW_BYTES // 2)
        self._room = _WINDOW_BYTES // 2

    async def flush(self) -> None:
        await (await self._take()).in_flight_at_most(0)

    async def finish(self) -> list[ItemResult]:
        return await (await self._take()).finish()

    async def _take(self) -> ManyRun:
        self._taking = False
        core = self._core
        run = self._run = self._run or ManyRun(core.caller, current_task(core.connection.namespace))
        for _ in range(len(self._drawn)):
            run.add(self._drawn.popleft())
        return run

    def _draft(self, item: Any) -> Draft | Refused:
        options: dict[str, Any] = {}
        try:
            record("an item of submit_many", item)
            options = with_defaults(self._defaults, item)
            draft = Draft(options.pop("capability", None), options.pop("input", None), options, _ITEM_RULES)
        except ReachError as error:
            if (task := running_task.get()) and options.get("detached") is not True:
                task.blame_child(error)
            key = options.get("key")
            return Refused(error, key if isinstance(key, str) else None)
        draft.join_many(self._batch, self._budget)
        draft.call_back_at(self._home)
        return draft


def _check_items(items: object, *kinds: type) -> None:
    if not isinstance(items, kinds) or isinstance(items, str | bytes | Mapping):
        raise mistyped("the items of submit_many", items, 'a list or another iterable of {"capability", "input"}')


def submit_many(core: Core, items: Iterable[object], options: Mapping[str, Any]) -> list[ItemResult]:
    _check_items(items, Iterable)
    feed = _Feed(core, options, thread_home)
    try:
        try:
            for item in items:
                if not feed.offer(item):
                    core.run_blocking(feed.make_room)
        except Exception:
            core.run_blocking(feed.flush)
            raise
        return core.run_blocking(feed.finish)
    except BaseException:
        feed.abandon()
        raise


async def submit_many_async(
    core: Core, items: Iterable[object] | AsyncIterable[object], options: Mapping[str, Any]
) -> list[ItemResult]:
    _check_items(items, Iterable, AsyncIterable)
    feed = _Feed(core, options, loop_home)
    try:
        try:
            if isinstance(items, AsyncIterable):
                async for item in items:
                    if not feed.offer(item):
                        await core.run_async(feed.make_room)
            else:
                for item in items:
                    if not feed.offer(item):
                        await core.run_async(feed.make_room)
        except Exception:
            await core.run_async(feed.flush)
            raise
        return await core.run_async(feed.finish)
    except BaseException:
        feed.abandon()
        raise
