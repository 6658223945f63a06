import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from datetime import datetime, timedelta, timezone

import pytest
from meshes import eventually

from reach_mesh import AsyncMesh, Budget, Mesh, ReachError
from reach_mesh.types import Fence, StateChange


def test_a_call_gives_the_output(mesh):
    assert mesh.call("echo", {"text": "翻译 🙂"}) == {"text": "翻译 🙂"}
    assert mesh.call("echo") is None


async def test_many_calls_at_once_each_get_their_own_output(async_mesh):
    assert await asyncio.gather(*(async_mesh.call("echo", n) for n in range(300))) == list(range(300))


def test_threads_share_a_mesh_that_connects_at_its_first_use(url, namespace):
    mesh = Mesh(url, namespace=namespace)
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda n: mesh.call("echo", n), range(40))) == list(range(40))
    mesh.close()


def test_an_async_mesh_outlives_an_event_loop(url, namespace):
    mesh = AsyncMesh(url, namespace=namespace)
    assert [asyncio.run(mesh.call("echo", n)) for n in range(2)] == [0, 1]
    asyncio.run(mesh.close())


def test_a_failure_has_the_handlers_code_and_a_childs_is_its_cause(mesh):
    with pytest.raises(ReachError) as caught:
        mesh.call("relay", {"capability": "fail"})
    parent, child = caught.value, caught.value.cause
    assert (parent.reason, parent.retryable) == ("HANDLER_FAILED", False)
    assert (str(child), child.code, child.details) == ("no such order", "NO_ORDER", {"id": 7})
    assert mesh.task(child.task_id).get().parent_id == parent.task_id


def test_an_unknown_capability_is_refused_with_the_nearest(mesh):
    with pytest.raises(ReachError, match='"echo"') as caught:
        mesh.call("ecko")
    assert caught.value.reason == "UNKNOWN_CAPABILITY"


def test_every_option_reaches_the_task(mesh, unique):
    first = mesh.submit("echo")
    handle = mesh.submit(
        "echo",
        [1],
        agent="node",
        agent_tags=("b", "a", "b"),
        version=">=0.0.0",
        priority="high",
        delay=timedelta(hours=1),
        depends_on=[first, first.id],
        ordering_key=unique,
        delivery="exactly_once",
        idempotency_key=unique,
        max_attempts=2,
        backoff=0.5,
        timeout=5,
        idle_timeout=5,
        total_timeout=timedelta(days=1),
        context=None,
        project="launch",
        labels={"run": unique},
        budget=Budget(tokens=10, cost=0.5),
        allow=[],
        on_complete="echo",
        instance=None,
    )
    task = handle.get()
    assert (task.selector.agent, task.selector.agent_tags, task.selector.version) == ("node", ["a", "b"], ">=0.0.0")
    assert (task.priority, task.delivery, task.max_attempts) == ("high", "exactly_once", 2)
    assert (task.state, task.delay, task.depends_on, task.input) == ("waiting", timedelta(hours=1), [first.id], [1])
    assert (task.ordering_key, task.idempotency_key, task.labels) == (unique, unique, {"run": unique})
    assert (task.project, task.on_complete, task.fences) == ("launch", "echo", [Fence([], handle.id)])
    assert task.budgets[0].limit == Budget(tokens=10, cost=0.5)
    assert abs(task.created_at - datetime.now(timezone.utc)) < timedelta(minutes=5)
    assert handle.get(payloads=False).input is None
    with pytest.raises(FrozenInstanceError):
        task.state = "running"
    assert handle.cancel("enough") == "canceled"
    assert "enough" in handle.get().error.message


@pytest.mark.parametrize("option", ["timeout", "idle_timeout", "total_timeout"])
def test_timeouts_are_in_seconds(mesh, option):
    with pytest.raises(ReachError, match=r"\b50\b") as caught:
        mesh.call("hang", max_attempts=1, **{option: 0.05})
    assert caught.value.reason == "TIMED_OUT"


def test_a_stream_gives_events_in_order_and_a_watch_resumes(mesh):
    ids = []
    events = list(mesh.stream("talk", {"words": ["a", "b", "c"]}, on_stored=ids.append))
    said = [(event.type, event.data) for event in events if event.type != "state"]
    assert said == [("progress", {"of": 3}), ("delta", "a"), ("delta", "b"), ("delta", "c")]
    assert events[-1].data == StateChange("succeeded", "a b c")
    after = next(event.seq for event in events if event.data == "b")
    assert [event.data for event in mesh.task(*ids).watch(after=after)] == ["c", events[-1].data]


async def test_a_stream_raises_the_tasks_error_after_its_last_event_and_a_watch_does_not(async_mesh):
    events = []
    with pytest.raises(ReachError, match="no such order") as caught:
        async for event in async_mesh.stream("fail"):
            events.append(event)
    assert events[-1].data.error is caught.value
    watched = [event async for event in async_mesh.task(caught.value.task_id).watch()]
    assert watched[-1].data.state == "failed"


def test_leaving_a_stream_cancels_its_task_even_if_the_mesh_closes_at_once(mesh, url, namespace):
    ids = []
    with Mesh(url, namespace=namespace) as own:
        for event in own.stream("talk", {"words": ["a"], "hang": True}, on_stored=ids.append):
            if event.type == "delta":
                break

    async def leave():
        async with AsyncMesh(url, namespace=namespace) as own:
            async for event in own.stream("talk", {"words": ["a"], "hang": True}, on_stored=ids.append):
                if event.type == "delta":
                    break

    asyncio.run(leave())
    assert [mesh.task(id).get().state for id in ids] == ["canceled", "canceled"]


def test_another_thread_can_close_a_stream_that_is_being_read(mesh):
    ids, heard = [], threading.Event()
    stream = mesh.stream("talk", {"words": ["a"], "hang": True}, on_stored=ids.append)
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(lambda: [heard.set() for event in stream if event.type == "delta"])
        heard.wait()
        stream.close()
        assert len(reading.result()) == 1
    eventually(lambda: mesh.task(*ids).get().state == "canceled")


async def test_cancelling_a_call_cancels_its_task(async_mesh):
    stored = asyncio.get_running_loop().create_future()
    call = asyncio.create_task(async_mesh.call("hang", delay=3600, ordering_key="late", on_stored=stored.set_result))
    handle = async_mesh.task(await stored)
    call.cancel()
    with pytest.raises(ReachError, match="its caller gave up"):
        await handle.result()
    assert call.cancelled()


async def test_calls_that_are_cancelled_on_their_way_leave_no_task_running(async_mesh, url, namespace, unique):
    async with AsyncMesh(url, namespace=namespace) as own:
        for turns in range(12):
            call = asyncio.create_task(own.call("hang", labels={"run": unique}))
            await asyncio.sleep(turns / 4000)
            call.cancel()
        await own.call("echo")
    while (await async_mesh.tasks(labels={"run": unique}, state=["queued", "assigned", "running"])).tasks:
        await asyncio.sleep(0.02)
    assert {task.state for task in (await async_mesh.tasks(labels={"run": unique})).tasks} <= {"canceled"}


async def test_a_submit_that_is_cancelled_with_its_answer_on_the_way_cancels_its_task(async_mesh, unique):
    submit = asyncio.create_task(async_mesh.submit("hang", delay=3600, labels={"run": unique}))
    await asyncio.sleep(0)
    # This loop is held up until the SDK's has the answer.
    blocking = Mesh._over(async_mesh._core)
    [task] = eventually(lambda: blocking.tasks(labels={"run": unique}).tasks)
    blocking.call("echo")
    submit.cancel()
    with pytest.raises(ReachError, match="its caller gave up"):
        await async_mesh.task(task.id).result()


async def test_giving_up_a_result_or_a_duplicate_only_stops_the_waiting(async_mesh, unique):
    handle = await async_mesh.submit("hang", 1, idempotency_key=unique)
    with pytest.raises(TimeoutError, match=handle.id):
        await handle.result(timeout=0.01)
    earlier = asyncio.get_running_loop().create_future()
    call = asyncio.create_task(async_mesh.call("hang", 1, idempotency_key=unique, on_duplicate=earlier.set_result))
    assert await earlier == handle.id
    call.cancel()
    await async_mesh.call("echo")
    assert await handle.cancel("by hand") == "canceled"
    assert "by hand" in (await handle.get()).error.message


def test_a_key_gives_the_same_task_unless_the_input_differs(mesh, unique):
    first, again = (mesh.submit("echo", {"n": 1}, idempotency_key=unique) for _ in range(2))
    assert (first.duplicate, again.duplicate, again.id, again.result()) == (False, True, first.id, {"n": 1})
    with pytest.raises(ReachError) as caught:
        mesh.call("echo", {"n": 2}, idempotency_key=unique)
    assert caught.value.reason == "IDEMPOTENCY_CONFLICT"


def test_a_callback_runs_on_the_callers_thread_and_may_use_the_mesh_or_fail(mesh, caplog):
    seen = []

    def look(id):
        seen.append((threading.current_thread(), mesh.task(id).get().capability))
        raise ValueError("a bug in the callback")

    assert mesh.call("echo", 1, on_stored=look) == 1
    assert seen == [(threading.current_thread(), "echo")]
    assert "a bug in the callback" in caplog.text


async def test_tasks_keep_their_order_on_a_key_through_connecting_and_uploads(url, namespace, unique):
    mesh = AsyncMesh(url, namespace=namespace)

    async def start(n):
        if n % 5 == 0:
            [handle] = await mesh.submit_many([{"capability": "count"}], ordering_key=unique)
            return await handle.result()
        return await mesh.call("count", b"bytes %d" % n if n % 7 == 0 else n, ordering_key=unique)

    assert await asyncio.gather(*map(start, range(30))) == list(range(30))
    await mesh.close()


def test_tasks_are_listed_in_pages_newest_first(mesh, unique):
    handles = [mesh.submit("echo", n, labels={"run": unique}, delay=3600) for n in range(5)]
    first = mesh.tasks(labels={"run": unique}, state="waiting", capability="echo", limit=3)
    rest = mesh.tasks(labels={"run": unique}, state="waiting", capability="echo", page=first.next)
    assert [task.id for task in first.tasks + rest.tasks] == [handle.id for handle in reversed(handles)]
    assert (len(first.tasks), rest.next) == (3, None)
    assert first.tasks[0].waiting_for.reason == "delay"


def test_an_unknown_task_is_not_found(mesh):
    handle = mesh.task("no-such-task")
    for ask in (handle.result, handle.get, handle.cancel, lambda: list(handle.watch())):
        with pytest.raises(ReachError) as caught:
            ask()
        assert caught.value.reason == "NOT_FOUND"


def test_an_identity_may_be_in_any_script(url, namespace, monkeypatch):
    monkeypatch.setenv("REACH_IDENTITY", " Zoë 100% 翻译 ")
    with Mesh(url, namespace=namespace) as mesh:
        assert mesh.submit("echo").get().caller == "Zoë 100% 翻译"


def test_a_signals_handler_can_close_the_mesh_under_a_call(url, namespace):
    mesh = Mesh(url, namespace=namespace)
    before = signal.signal(signal.SIGUSR1, lambda *_: mesh.close())
    interrupt = threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    try:
        with pytest.raises(ReachError, match="was closed"):
            mesh.call("hang", delay=3600, on_stored=lambda _: interrupt.start())
    finally:
        signal.signal(signal.SIGUSR1, before)
