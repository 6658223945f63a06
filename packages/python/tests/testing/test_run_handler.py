import asyncio
import itertools
import threading
from contextlib import suppress
from datetime import timedelta

import pytest
from pydantic import BaseModel

from reach_mesh import AsyncMesh, File, Mesh, MeshAgent, PermanentError, ReachError, RetryAfterError
from reach_mesh.testing import NO_ANSWER, run_handler, run_handler_async

DAY = 24 * 60 * 60


def refusal(*args, **options):
    with pytest.raises(ReachError) as raised:
        run_handler(*args, **options)
    return raised.value


def refund(input, task):
    order = task.call("order.get", input)
    task.progress("found")
    approved = task.ask("Refund it?", schema=bool, key="approval", approvers=["ann"])
    task.sleep(DAY)
    task.usage(cost=2)
    mail = task.submit("mail.send", {"to": order["email"]}, labels={"kind": "refund"})
    return [task.step("total", lambda: order["total"]), approved.value, approved.by, mail.result()]


async def async_refund(input, task):
    order = await task.call("order.get", input)
    task.progress("found")
    approved = await task.ask("Refund it?", schema=bool, key="approval", approvers=["ann"])
    await task.sleep(DAY)
    task.usage(cost=2)
    mail = await task.submit("mail.send", {"to": order["email"]}, labels={"kind": "refund"})
    return [await task.step("total", lambda: order["total"]), approved.value, approved.by, await mail.result()]


@pytest.mark.parametrize("handler", [refund, async_refund])
@pytest.mark.parametrize("run", [run_handler, lambda *args, **more: asyncio.run(run_handler_async(*args, **more))])
def test_stand_ins_serve_calls_and_questions_and_a_replay_repeats_none(run, handler):
    sent, events = [], []
    calls = {
        "order.get": {"total": 70, "email": "a@example.com"},
        "mail.send": lambda input, task: sent.append((input, task.labels)),
    }
    given = {"calls": calls, "answers": {"approval": True}, "labels": {"shop": "1"}, "on_event": events.append}
    assert run(handler, {"id": "7"}, replay=True, **given) == [70, True, "ann", None]
    assert sent == [({"to": "a@example.com"}, {"shop": "1", "kind": "refund"})]
    assert [event.type for event in events] == ["call", "progress", "ask", "sleep", "usage", "call"]
    assert events[0].data == {"capability": "order.get", "input": {"id": "7"}, "options": {}}
    assert (events[3].data, events[4].data.cost) == ({"duration": timedelta(days=1)}, 2)


def test_the_task_has_what_the_options_give():
    def facts(input, task):
        return [task.caller, task.project, task.ordering_key, task.sequence, task.attempt]

    assert run_handler(facts) == ["tester", None, None, None, 1]
    assert run_handler(facts, caller="shop", project="p", ordering_key="k", sequence=4) == ["shop", "p", "k", 4, 1]
    assert 'the nearest is "answers"' in refusal(facts, answer=[1]).message


def test_a_session_is_the_tasks_own_and_no_childs():
    def chat(input, task):
        return [task.session, task.call("child", 1), task.call("child", 2, session="other")]

    assert run_handler(chat, session="s", calls={"child": lambda _, task: task.session}) == ["s", None, "other"]


def test_values_go_through_json_and_schemas():
    class Order(BaseModel):
        count: int = 1

    def double(order: Order):
        return (order.count * 2,)

    assert run_handler(double, {}) == [2]
    assert refusal(double, {"count": "many"}).reason == "INVALID_INPUT"
    assert refusal({"handler": lambda: 1, "input": {"type": "string"}}, 1).reason == "INVALID_INPUT"
    assert refusal({"handler": lambda: 1, "output": {"type": "string"}}).reason == "INVALID_OUTPUT"
    assert refusal(lambda: {1, 2}).reason == "INVALID_OUTPUT"
    files = {"a": File(b"x", "a.txt"), "b": b"y"}
    relayed = run_handler(
        lambda input, task: task.call("echo", input), files, calls={"echo": lambda it: it}, replay=True
    )
    assert (relayed["a"].name, relayed["b"]) == ("a.txt", b"y")


def test_a_retry_rejoins_steps_and_only_a_passing_error_is_retried():
    paid, errors = [], [KeyError("first"), RetryAfterError(DAY)]

    def flaky(input, task):
        task.step("pay", lambda: paid.append(1))
        if errors:
            raise errors.pop(0)
        return task.attempt

    assert (run_handler(flaky, max_attempts=3), paid) == (3, [1])
    errors.extend([PermanentError("no"), KeyError("unreached")])
    with pytest.raises(PermanentError):
        run_handler(flaky, max_attempts=3)
    with pytest.raises(KeyError):
        run_handler(flaky)


def test_a_stand_in_that_raises_fails_as_a_child_does():
    def declined():
        raise PermanentError("no funds", code="FUNDS")

    error = refusal(lambda input, task: task.call("pay"), calls={"pay": declined}, max_attempts=3)
    assert (error.reason, error.code, bool(error.task_id)) == ("HANDLER_FAILED", "FUNDS", True)
    endless = refusal(lambda input, task: task.call("again"), calls={"again": lambda input, task: task.call("again")})
    assert "over 8 hops" in endless.message


@pytest.mark.parametrize(
    ("act", "options", "reason", "message"),
    [
        (lambda task, n: task.call("pya"), {"calls": {"pay": 1}}, "UNKNOWN_CAPABILITY", 'for "pya"'),
        (lambda task, n: task.ask("Go?"), {}, "NOT_FOUND", "it is question 1"),
        (lambda task, n: task.ask("Go?", schema=bool), {"answers": ["yes"]}, "INVALID_INPUT", "answer must fit"),
        (lambda task, n: task.call("pay", n), {"calls": {"pay": 1}}, "IDEMPOTENCY_CONFLICT", 'called "pay"'),
        (lambda task, n: task.step(f"s{n}", int), {}, "IDEMPOTENCY_CONFLICT", 'ran the step "s1"'),
    ],
)
def test_a_fault_of_the_test_ends_the_run_whatever_the_handler_catches(act, options, reason, message):
    runs = itertools.count()

    def forgiving(input, task):
        try:
            act(task, next(runs))
        except ReachError:
            return "fine"

    error = refusal(forgiving, replay=True, **options)
    assert (error.reason, message in error.message) == (reason, True)


def test_what_on_event_raises_ends_the_run():
    with pytest.raises(ZeroDivisionError):
        run_handler(lambda input, task: task.emit("word"), on_event=lambda event: 1 / 0)


def test_a_question_can_run_into_its_timeout():
    def ask(options, task):
        answer = task.ask("Go?", **options)
        return [answer.value, answer.by]

    assert run_handler(ask, {"timeout": DAY, "default": False}, answers=[NO_ANSWER]) == [False, "reach.timeout"]
    assert refusal(ask, {"timeout": DAY}, answers=[NO_ANSWER]).reason == "TIMED_OUT"
    assert "would wait for ever" in refusal(ask, {}, answers=[NO_ANSWER]).message


def test_sleeps_end_in_the_order_of_their_times_and_after_stand_ins():
    async def race(input, task):
        ended = []

        async def run(name, wait):
            await wait
            ended.append(name)

        waits = {"week": task.sleep(7 * DAY), "second": task.sleep(1), "day": task.call("nap"), "now": task.call("now")}
        await asyncio.gather(*itertools.starmap(run, waits.items()))
        return ended

    calls = {"now": 1, "nap": lambda input, task: task.sleep(DAY)}
    assert run_handler(race, calls=calls) == ["now", "second", "day", "week"]


def test_keys_and_allow_follow_the_mesh():
    def keyed(input, task):
        first, second = (task.submit("a.b", idempotency_key="k") for _ in range(2))
        assert (second.id, second.duplicate) == (first.id, True)
        task.call("a.b", 1, key="k")
        task.call("a.b", 2, key="k")

    assert refusal(keyed, calls={"a.b": 1}, allow=["a.*"]).reason == "IDEMPOTENCY_CONFLICT"
    calls = {"a.b": lambda input, task: task.call("a.b.c"), "a.b.c": 1}
    assert run_handler(lambda input, task: task.call("a.b"), calls=calls, allow=["a.**"]) == 1
    denied = refusal(lambda input, task: task.call("a.b"), calls=calls, allow=["a.*"])
    assert denied.cause.reason == "PERMISSION_DENIED"


def test_a_cancel_reaches_the_handler_and_its_children():
    cancel, stopped = threading.Event(), threading.Event()

    def slow(input, task):
        cancel.set()
        if task.wait_canceled(60):
            stopped.set()

    assert refusal(lambda input, task: task.call("slow"), calls={"slow": slow}, cancel=cancel).reason == "CANCELED"
    assert stopped.wait(60)
    assert run_handler(lambda input, task: task.submit("slow").cancel(), calls={"slow": slow}) == "canceled"
    assert refusal(lambda input, task: task.decline("busy")).reason == "REJECTED"


async def test_cancelling_the_async_run_cancels_the_handler():
    started, stopped = asyncio.Event(), asyncio.Event()

    async def endless():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    run = asyncio.ensure_future(run_handler_async(endless))
    await started.wait()
    run.cancel()
    await asyncio.wait_for(stopped.wait(), 60)
    with pytest.raises(asyncio.CancelledError):
        await run


@pytest.mark.parametrize("act", [lambda task: task.mesh.tasks(), lambda task: task.submit("a").get()])
def test_the_rest_says_that_it_needs_a_mesh(act):
    assert "start_mesh" in refusal(lambda input, task: act(task), calls={"a": 1}).message


def test_a_mesh_of_the_module_and_its_tools_reach_the_stand_ins(mesh):
    paid = []
    mesh.serve("bank", capabilities={"pay": paid.append})
    tools, other = mesh.tools(), AsyncMesh._over(mesh._core)

    def plain(input, task):
        in_step = task.step("s", lambda: mesh.call("pay", 0))
        return [mesh.call("pay", 1), mesh.submit("pay", 2).result(), tools.call("pay", {}), in_step]

    async def awaiting():
        async with AsyncMesh(mesh._core.connection.addresses) as own:
            return [await own.call("pay", 1), await (await other.submit("pay", 2)).result()]

    calls = {"pay": "stood in"}
    assert run_handler(plain, calls=calls, replay=True) + run_handler(awaiting, calls=calls) == ["stood in"] * 6
    assert refusal(plain).reason == "UNKNOWN_CAPABILITY"
    assert paid == []
    mesh.call("pay", 3)
    assert paid == [3]


@pytest.mark.parametrize(
    ("name", "act"),
    [
        ("write", lambda mesh: mesh.context.write(1)),
        ("tasks", lambda mesh: mesh.tasks()),
        ("stream", lambda mesh: list(mesh.stream("pay"))),
        ("submit_many", lambda mesh: mesh.submit_many([{"capability": "pay"}])),
        ("publish", lambda mesh: mesh.publish("paid", 1)),
        ("gather", lambda mesh: mesh.gather("pay")),
        ("set", lambda mesh: mesh.board("p").set("k", 1)),
        ("serve", lambda mesh: mesh.serve("a")),
    ],
)
def test_what_stand_ins_cannot_serve_is_refused_by_name_whatever_the_handler_catches(name, act, url):
    def forgiving(own, task):
        with suppress(ReachError):
            act(task.mesh if own else Mesh(url))

    assert refusal(forgiving, False).message.startswith(f"{name}() needs a mesh")
    assert refusal(forgiving, True).message.startswith(f"{name}() needs a mesh")


def test_the_tools_that_a_handler_lists_are_the_stand_ins():
    def listing(input, task):
        tools = task.mesh.tools(only="a.*", except_="a.c")
        return [[tool.name for tool in tools], tools[0].parameters["required"], tools.call("a__b", {"input": 2})]

    calls = {"a.b": {"input": int, "handler": lambda it: it + 1}, "a.c": 1, "a.d": 1, "b": 1}
    assert run_handler(listing, calls=calls, allow=["a.b", "a.c", "b"]) == [["a__b"], ["input"], 3]


def test_schemas_are_the_decorators_and_are_checked_as_a_router_does():
    class Order(BaseModel):
        order: int

    agent = MeshAgent("shop")

    @agent.capability("get", input=Order, output={"type": "integer", "minimum": 1})
    def get(input):
        return input.order

    assert run_handler(get, {"order": 7}) == 7
    assert "input.order must fit" in refusal(get, {"order": "7"}).message
    assert refusal(get, {"order": 0}).reason == "INVALID_OUTPUT"
    assert refusal(lambda input, task: task.call("get", {}), calls={"get": get}).reason == "INVALID_INPUT"
    agent.capability("other", description="Its own.")({"handler": get, "input": Order})
    assert run_handler(agent.capabilities["other"], {"order": 0}) == 0
    agent.capability("loose")(get)
    assert 'agent.capabilities["NAME"]' in refusal(get, {"order": 7}).message
