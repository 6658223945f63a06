"""Children, steps, sleeps, questions and parking."""

import asyncio
import dataclasses
import gc
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from queue import SimpleQueue

import pytest
from agent_scenes import PATIENCE, failure_of, outcomes, until_state
from meshes import eventually, node
from pydantic import BaseModel, field_validator

from reach_mesh import Mesh, ReachError


def set_limits(mesh, **limits):
    """As if the routers had announced these, which spares a mesh with settings of its own."""
    connection = mesh._core.connection
    connection.limits = dataclasses.replace(connection.limits, **limits)


def make_known(mesh, capability):
    """Its tasks then wait for an agent."""
    mesh.serve("absent", capabilities={capability: max}).close()


def test_a_chain_of_both_kinds_of_handler_runs_in_one_slot(mesh, url, namespace):
    async def down(n, task):
        return 1 + await task.step("inner", lambda: task.mesh.call("up", n - 1)) if n else 0

    def up(n, task):
        return 1 + other.submit("down", n - 1).result()

    with Mesh(url, namespace=namespace) as other:
        mesh.serve("worker", concurrency=1, capabilities={"down": down, "up": up})
        handle = mesh.submit("down", 6, labels={"a": "b"})
        assert handle.result() == 6
    tree = [task for task in mesh.tasks(root_id=handle.id).tasks if task.capability != "reach.step"]
    assert sorted(task.hops for task in tree) == list(range(7))
    assert all(task.labels == {"a": "b"} for task in tree)


def test_blocking_parents_never_take_the_threads_that_their_children_need(mesh):
    capabilities = {"parent": lambda n, task: task.submit("child", n).result()}
    make_known(mesh, "child")
    served = mesh.serve("worker", concurrency=8, capabilities=capabilities)
    handles = mesh.submit_many({"capability": "parent", "input": n} for n in range(64))
    eventually(lambda: len(mesh.tasks(capability="child", limit=100).tasks) == 64)
    served.update(capabilities={**capabilities, "child": lambda n: -n})
    assert [handle.result() for handle in handles] == [-n for n in range(64)]
    assert outcomes(handles[0]) == ["succeeded"]


def test_a_handlers_own_threads_call_as_its_task(mesh):
    def fan_out(input, task):
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(lambda n: task.call("caller", n), range(3)))

    mesh.serve("worker", concurrency=1, capabilities={"fan": fan_out, "caller": lambda _, task: task.caller})
    assert mesh.call("fan") == ["worker"] * 3


class Letter(BaseModel):
    sent: date


def test_a_retried_blocking_handler_repeats_no_step_and_no_child(mesh):
    count, seen = itertools.count(), []

    def work(input, task):
        before = task.recall("n", "none yet")
        values = [
            task.step("n", lambda: (next(count), date(2030, 1, 2))),
            task.step("n", lambda: next(count)),
            task.step("nothing", lambda: next(count) and None),
            task.step("typed", lambda: Letter(sent=date(2030, 1, 2 + next(count))), schema=Letter),
            task.step("large", lambda: ["x" * 600_000, b"%d" % next(count)])[1],
            task.call("count"),
            task.call("count"),
            task.recall("nothing", "none yet"),
        ]
        seen.append((before, values))
        assert task.attempt == 2

    mesh.serve("worker", capabilities={"work": work, "count": lambda: next(count)})
    mesh.call("work", backoff=0.001)
    first = [0, "2030-01-02"]
    values = [first, first, None, Letter(sent=date(2030, 1, 4)), b"3", 4, 5, None]
    assert seen == [("none yet", values), (first, values)]


def test_async_steps_side_by_side_run_once_each_and_a_failed_one_runs_again(mesh):
    runs = []

    async def work(input, task):
        async def make(n):
            runs.append(n)
            await asyncio.sleep(0)
            return n

        with suppress(ZeroDivisionError):
            await task.step("0", lambda: runs.append("failed") or 1 / 0 if task.attempt == 1 else None)
        begun = asyncio.Future()
        given_up = asyncio.create_task(task.step("1", lambda: begun.set_result(None) or asyncio.Future()))
        await asyncio.wait([given_up, begun], return_when=asyncio.FIRST_COMPLETED)
        given_up.cancel()
        made = await asyncio.gather(*(task.step(str(n % 30), lambda n=n: make(n % 30)) for n in range(60)))
        assert task.attempt == 2
        return made

    mesh.serve("worker", capabilities={"work": work})
    assert mesh.call("work", backoff=0.001) == [*range(30)] * 2
    assert (runs[0], sorted(runs[1:])) == ("failed", [*range(30)])


async def coroutine(): ...


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda task: task.step("", list), "the key of task.step is empty"),
        (lambda task: task.step("a", 5), "must be a function"),
        (lambda task: task.step("a", coroutine()), "which a replay can skip"),
        (lambda task: task.step("a", set), 'the result of the step "a" is not JSON'),
        (lambda task: task.step("a", dict, schema=Letter), "result.sent: Field required"),
        (lambda task: task.step("a", lambda: task.step("a", list)), "asks for its own result"),
        (lambda task: [task.sleep(0, key="a"), task.step("a", list)], "key"),
        (lambda task: task.sleep(-1), "the time of task.sleep"),
        (lambda task: task.ask("?", timeout=1, default="x", schema=int), "the default does not fit"),
        (lambda task: task.ask("?", approver=["a"]), 'the nearest is "approvers"'),
    ],
)
def test_a_mistake_in_a_step_a_sleep_or_a_question_is_named_and_not_retried(mesh, work, message):
    mesh.serve("worker", capabilities={"work": lambda _, task: work(task)})
    handle = mesh.submit("work")
    assert message in failure_of(handle.result).message
    assert outcomes(handle) == ["failed"]


def test_a_long_wait_parks_a_blocking_handler_which_runs_again_when_it_is_over(mesh):
    stops, paid = SimpleQueue(), []

    def work(input, task):
        task.step("pay", lambda: paid.append(task.attempt))
        try:
            return task.submit("later").result()
        except ReachError as error:
            stops.put((error.code, task.canceled))
            raise

    make_known(mesh, "later")
    mesh.serve("worker", capabilities={"work": work})
    set_limits(mesh, park_after=0.05)
    handle = mesh.submit("work", max_attempts=1)
    assert stops.get(timeout=PATIENCE) == ("PARKED", True)
    until_state(handle, "waiting")
    mesh.serve("late", capabilities={"later": lambda: "done"})
    assert (handle.result(), paid, outcomes(handle)) == ("done", [1], ["parked", "succeeded"])


def test_a_drain_parks_an_async_handler_quietly_and_leaves_its_children(mesh, caplog):
    stops = SimpleQueue()

    async def work(input, task):
        first, second = (asyncio.create_task(task.call("later", n)) for n in (1, 2))
        try:
            return [await first, await second]
        except asyncio.CancelledError:
            stops.put(task.cancel_reason.code)
            raise

    make_known(mesh, "later")
    served = mesh.serve("worker", capabilities={"work": work})
    handle = mesh.submit("work")
    eventually(lambda: len(mesh.tasks(capability="later").tasks) == 2)
    served.close(timeout=PATIENCE)
    assert stops.get_nowait() == "PARKED"
    mesh.serve("worker", capabilities={"work": work, "later": lambda n: n})
    assert (handle.result(), outcomes(handle)) == ([1, 2], ["parked", "succeeded"])
    gc.collect()
    assert caplog.messages == []


def test_a_branch_that_has_yet_to_see_its_result_is_not_parked(mesh):
    may_block, blocking, free = threading.Event(), threading.Event(), threading.Event()

    async def work(input, task):
        nap = asyncio.create_task(task.sleep(timedelta(days=14)))
        first = asyncio.create_task(task.call("gate"))
        await asyncio.to_thread(may_block.wait, PATIENCE)
        blocking.set()
        free.wait(PATIENCE)
        await first
        nap.cancel()
        return "done"

    mesh.serve("keeper", capabilities={"gate": lambda: blocking.wait(PATIENCE)})
    served = mesh.serve("worker", capabilities={"work": work})
    handle = mesh.submit("work")
    [gate] = eventually(lambda: mesh.tasks(capability="gate").tasks)
    may_block.set()
    mesh.task(gate.id).result()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(served.close, PATIENCE)
        assert served.wait_closed(0.3) is None
        free.set()
    assert (handle.result(PATIENCE), outcomes(handle)) == ("done", ["succeeded"])


def test_past_the_bound_on_suspended_handlers_the_excess_are_parked(mesh):
    stops = SimpleQueue()

    def nap(input, task):
        stops.put(failure_of(task.sleep, 3600).message)

    mesh.serve("worker", capabilities={"nap": nap})
    set_limits(mesh, max_suspended=2)
    handles = mesh.submit_many([{"capability": "nap"}] * 5)
    assert all("over 2 suspended handlers" in stops.get(timeout=PATIENCE) for _ in range(3))
    eventually(lambda: sorted(it.get().state for it in handles) == ["suspended"] * 2 + ["waiting"] * 3)


@pytest.mark.parametrize(
    ("work", "options"),
    [
        (lambda _, task: task.sleep(0.3), {"delivery": "at_most_once"}),
        (lambda _, task: task.step("a", lambda: task.sleep(0.3)), {}),
    ],
)
def test_a_handler_that_would_lose_by_it_is_not_parked(mesh, work, options):
    mesh.serve("worker", capabilities={"work": work})
    set_limits(mesh, park_after=0.01)
    handle = mesh.submit("work", **options)
    assert (handle.result(), outcomes(handle)) == (None, ["succeeded"])


def test_the_router_is_told_enough_to_find_a_deadlock(mesh):
    def wait_for_own_key(input, task):
        [ahead] = (it for it in task.mesh.tasks(capability="wait").tasks if it.id != task.id)
        return task.mesh.task(ahead.id).result()

    make_known(mesh, "wait")
    handles = mesh.submit_many([{"capability": "wait"}] * 2)
    mesh.serve("worker", capabilities={"wait": wait_for_own_key})
    errors = [failure_of(handle.result, PATIENCE) for handle in handles]
    assert "DEADLOCK" in [error.reason for error in errors]


class Refund(BaseModel):
    amount: int

    @field_validator("amount")
    @classmethod
    def is_round(cls, amount):
        assert amount % 10 == 0, "it must be round"
        return amount


def answer_next(mesh, value):
    [question] = eventually(lambda: mesh.questions().questions)
    mesh.answer(question.id, value)
    return question.text


def test_a_question_is_asked_again_until_its_answer_fits(mesh):
    async def refund(input, task):
        answer = await task.ask("How much?", schema=Refund, key="refund")
        assert abs(answer.at - datetime.now(timezone.utc)) < timedelta(minutes=5)
        return [answer.value.amount, answer.by]

    def lapse(input, task):
        answer = task.ask("Anybody?", timeout=0.001, default=None)
        return [answer.value, answer.by, failure_of(task.ask, "Anybody?", timeout=0.001).reason]

    mesh.serve("worker", capabilities={"refund": refund, "lapse": lapse})
    handle = mesh.submit("refund")
    assert answer_next(mesh, {"amount": 15}) == "How much?"
    assert "Asked again, since the answer does not fit its schema: answer.amount" in answer_next(mesh, {"amount": 20})
    assert handle.result() == [20, "anonymous"]
    assert mesh.call("lapse") == [None, "reach.timeout", "TIMED_OUT"]


def test_python_takes_over_a_task_that_typescript_began(mesh, url, namespace):
    count, at_gate, free = itertools.count(1), threading.Event(), threading.Event()

    def gate():
        at_gate.set()
        return free.wait(PATIENCE)

    def journey(input, task):
        drawn = task.step("draw 签", lambda: {"by": "python"})
        twice = [task.call("count", input), task.call("count", input)]
        chosen = task.call("count", agent="counter", project="p")
        task.sleep(0.02)
        task.sleep(timedelta(microseconds=1500))
        asked = task.ask("Go on?", schema={"type": "boolean"}, approvers=["a"], timeout=0.001, default=True)
        inside = task.step("open", lambda: [task.call("count", input), task.call("gate")])
        return {"drawn": drawn, "twice": twice, "chosen": chosen, "asked": asked.value, "inside": inside}

    def children():
        kinds = ("count", "gate", "reach.sleep", "reach.ask")
        return {task.id for kind in kinds for task in mesh.tasks(capability=kind).tasks}

    mesh.serve("counter", capabilities={"count": lambda: next(count), "gate": gate})
    with node(Path(__file__).with_name("first_half.mjs"), REACH_URL=url, REACH_NAMESPACE=namespace) as first:
        handle = mesh.submit("journey", {"text": "é\n翻译😀", "n": [1, 0.5, None]})
        assert at_gate.wait(PATIENCE)
        begun = children()
        first.terminate()
        assert first.wait() == 0
    free.set()
    mesh.serve("traveller", capabilities={"journey": journey})
    drawn = {"by": "node", "file": b"abc"}
    assert handle.result() == {"drawn": drawn, "twice": [1, 2], "chosen": 3, "asked": True, "inside": [4, True]}
    assert len(begun) == 8
    eventually(lambda: children() == begun)
