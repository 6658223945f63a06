"""A decision's rules are the user's code, and run where the user waits."""

import asyncio
import inspect
from collections.abc import Awaitable
from contextvars import copy_context
from typing import Any

from reach_mesh._agent.host import Host
from reach_mesh._runtime.jobs import Home, loop_home
from reach_mesh._runtime.loop import post, spawn
from reach_mesh._together.options import DecisionRule
from reach_mesh._values.json import read_json, serialize


async def ask_rule(home: Home, host: Host, rule: DecisionRule, input: object) -> Any:
    """On the SDK's loop. It gives the opinion as plain data, and the rule acts as the step that asks it.

    The rule is called at `home`, and what an async one returns is awaited on the loop of `host`.
    """
    context = copy_context()
    answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def settle(opinion: object, error: BaseException | None = None) -> None:
        def tell() -> None:
            if answer.done():
                return
            if error:
                answer.set_exception(error)
            else:
                answer.set_result(opinion)

        post(tell)

    def give(opinion: object) -> None:
        settle(read_json(serialize("a rule's opinion", opinion, "INVALID_ARGUMENT").text))

    async def finish(pending: Awaitable[object]) -> None:
        running, its_home = asyncio.current_task(), loop_home()
        post(lambda: answer.add_done_callback(lambda _: its_home(running.cancel) if running else None))
        try:
            give(await pending)
        except Exception as error:
            settle(None, error)
        finally:
            post(answer.cancel)

    def begin() -> None:
        if answer.done():
            return  # Its caller gave up, and this thread is now in a later call.
        try:
            opinion = context.run(rule, input)
            if not inspect.isawaitable(opinion):
                give(opinion)
            else:
                host.on_loop(lambda: spawn(finish(opinion), context))
        except Exception as error:
            settle(None, error)

    home(begin)
    return await answer
