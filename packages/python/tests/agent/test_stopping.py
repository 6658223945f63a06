"""Cancellation and draining, within one process."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest
from agent_scenes import PATIENCE, failure_of, outcomes, until_state
from meshes import ROOT, eventually
from tcp_proxy import TcpProxy

from reach_mesh import AsyncMesh, MeshAgent, ReachError


def test_a_blocking_handler_sees_and_waits_for_its_cancellation(mesh):
    seen = SimpleQueue()

    def wait(input, task):
        task.on_cancel(lambda reason: seen.put(f"told {reason.reason}"))
        task.raise_if_canceled()
        seen.put(task.wait_canceled(0.001))
        assert task.wait_canceled()
        assert failure_of(task.raise_if_canceled) is task.cancel_reason
        assert failure_of(task.call, "wait").reason == "CANCELED"
        task.on_cancel(lambda reason: seen.put(f"told late {task.canceled}"))

    mesh.serve("worker", capabilities={"wait": wait})
    handle = mesh.submit("wait")
    assert seen.get(timeout=PATIENCE) is False
    handle.cancel()
    assert {seen.get(timeout=PATIENCE) for _ in range(2)} == {"told CANCELED", "told late True"}


async def test_an_async_handler_is_cancelled_at_its_timeout_and_the_retry_has_its_slot(async_mesh):
    reasons = []

    async def slow(input, task):
        try:
            await asyncio.sleep(0 if reasons else PATIENCE)
        except asyncio.CancelledError:
            reasons.append(task.cancel_reason.reason)
            raise
        return task.attempt > 1

    await async_mesh.serve("worker", concurrency=1, capabilities={"slow": slow})
    assert await async_mesh.call("slow", timeout=0.5, backoff=0.001, max_attempts=20)
    assert reasons[0] == "TIMED_OUT"


def test_a_handler_that_goes_on_keeps_its_slot(mesh):
    started, free, order = threading.Event(), threading.Event(), []

    def stubborn(input, task):
        started.set()
        task.wait_canceled()
        task.mesh.call("elsewhere", detached=True)
        free.wait(PATIENCE)
        order.append("stopped")

    mesh.serve("worker", concurrency=1, capabilities={"stubborn": stubborn, "next": lambda: order.append("next")})
    mesh.serve("other", capabilities={"elsewhere": lambda: order.append("went on")})
    first = mesh.submit("stubborn")
    assert started.wait(PATIENCE)
    second = mesh.submit("next")
    first.cancel()
    assert eventually(lambda: order) == ["went on"]
    with pytest.raises(TimeoutError):
        second.result(timeout=0.3)
    free.set()
    second.result()
    assert order == ["went on", "stopped", "next"]


def test_a_drain_finishes_what_runs_and_takes_no_more(mesh):
    started, free = threading.Event(), threading.Event()

    def work(input, task):
        served.close()
        started.set()
        return free.wait(PATIENCE)

    served = mesh.serve("worker", concurrency=1, capabilities={"work": work})
    running = mesh.submit("work")
    assert started.wait(PATIENCE)
    queued = mesh.submit("work")
    assert served.wait_closed(0) is None
    free.set()
    assert served.wait_closed() == "closed"
    assert (running.result(), outcomes(running), outcomes(queued)) == (True, ["succeeded"], [])


def test_at_its_deadline_a_drain_ends_each_task_as_its_delivery_says(mesh):
    started = threading.Semaphore(0)

    def hold(input, task):
        started.release()
        task.wait_canceled()

    served = mesh.serve("worker", capabilities={"hold": hold, "safe": {"handler": hold, "idempotent": True}})
    requests = [("hold", "at_least_once"), ("hold", "at_most_once"), ("hold", "exactly_once"), ("safe", "exactly_once")]
    again, once, unknown, safe = (mesh.submit(name, delivery=delivery, max_attempts=1) for name, delivery in requests)
    assert all(started.acquire(timeout=PATIENCE) for _ in requests)
    served.close(timeout=0)
    mesh.serve("worker", capabilities={"hold": lambda: "again", "safe": lambda: "again"})
    assert [failure_of(it.result).reason for it in (once, unknown)] == ["AGENT_LOST", "OUTCOME_UNKNOWN"]
    assert (again.result(), safe.result(), outcomes(again)) == ("again", "again", ["released", "succeeded"])


def test_a_task_whose_handler_never_began_may_run_again_whatever_its_delivery(mesh):
    blocking, free, runs = threading.Event(), threading.Event(), []

    async def work(input, task):
        runs.append(input)
        blocking.set()
        free.wait(PATIENCE)

    served = mesh.serve("worker", capabilities={"work": work})
    mesh.submit("work", "first")
    assert blocking.wait(PATIENCE)
    behind = mesh.submit("work", "behind", delivery="at_most_once")
    until_state(behind, "running")
    try:
        served.close(timeout=0)
    finally:
        free.set()
    mesh.serve("worker", capabilities={"work": lambda: "elsewhere"})
    assert (behind.result(), runs) == ("elsewhere", ["first"])


async def test_cancelling_run_async_drains(async_mesh, url, namespace):
    ready, started, free = asyncio.Event(), asyncio.Event(), asyncio.Event()
    agent = MeshAgent("worker")

    @agent.capability("work")
    async def work():
        started.set()
        return await free.wait()

    running = asyncio.create_task(agent.run_async(url, namespace=namespace, on_ready=lambda _: ready.set()))
    await ready.wait()
    handle = await async_mesh.submit("work")
    await started.wait()
    running.cancel()
    await asyncio.sleep(0)
    free.set()
    await asyncio.wait([running])
    assert running.cancelled()
    assert await handle.result() is True


def test_an_agent_whose_loop_was_closed_leaves_and_loses_no_task(mesh, url, namespace):
    errors, host = SimpleQueue(), AsyncMesh(url, namespace=namespace)
    asyncio.run(host.serve("worker", on_error=errors.put, capabilities={"work": lambda: "stale"}))
    handle = mesh.submit("work", delivery="at_most_once")
    assert "its event loop was closed" in errors.get(timeout=PATIENCE).message
    asyncio.run(host.close())
    mesh.serve("worker", capabilities={"work": lambda: "fresh"})
    assert handle.result() == "fresh"


def test_closing_gives_sigterm_back_and_a_closed_mesh_serves_no_more(mesh):
    def own(*_): ...

    before = signal.signal(signal.SIGTERM, own)
    try:
        with mesh.serve("worker"):
            assert signal.getsignal(signal.SIGTERM) is not own
        assert signal.getsignal(signal.SIGTERM) is own
    finally:
        signal.signal(signal.SIGTERM, before)
    mesh.close()
    with pytest.raises(ReachError, match="was closed"):
        mesh.serve("worker")


def test_the_agent_of_the_docs_serves_until_an_operator_drains_it(mesh, url, namespace, monkeypatch):
    monkeypatch.setenv("REACH_URL", url)
    monkeypatch.setenv("REACH_NAMESPACE", namespace)
    program = (ROOT / "docs/python-agents.md").read_text().split("```")[1].removeprefix("python")
    outputs = []

    def try_it(served):
        outputs.append(mesh.call("text.clean", {"text": " hi "}))
        # A drain that finds the agent gone waits out its time to reconnect, which this test need not.
        ThreadPoolExecutor(1).submit(mesh.drain, served.id)

    scope = {"__name__": "example", "try_it": try_it}
    exec(program.replace("agent.run()", "reason = agent.run(on_ready=try_it)"), scope)
    assert (outputs, scope["reason"]) == ([{"text": "hi"}], "drained")


def test_run_raises_when_the_mesh_will_no_longer_have_the_agent(secured, namespace):
    tokens, errors = [secured.admin_token], SimpleQueue()
    with TcpProxy(secured.url) as proxy:

        def lose_token(served):
            tokens.append("wrong")
            proxy.cut()

        options = {"token": lambda: tokens[-1], "tls": secured.tls, "namespace": namespace, "on_ready": lose_token}
        error = failure_of(MeshAgent("admin", on_error=errors.put).run, proxy.url, **options)
    assert error.reason == "UNAUTHENTICATED"
    assert errors.get(timeout=PATIENCE).message.startswith("it has stopped")
