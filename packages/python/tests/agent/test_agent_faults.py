"""Heartbeats under busy handlers, and the loss of routers, on the cluster drivers with a short lease."""

import asyncio
import os
import signal
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from agent_scenes import PATIENCE, holder, outcomes, until_state
from meshes import eventually, node
from tcp_proxy import TcpProxy

from reach_mesh import Mesh

LEASE = 4


@pytest.fixture(scope="module")
def cluster():
    limits = {"HEARTBEAT": 500, "LEASE": LEASE * 1000, "LEASE_MARGIN": 500, "BACKOFF": 10}
    variables = {f"REACH_{name}_MS": str(ms) for name, ms in limits.items()}
    with node(Path(__file__).with_name("cluster.mjs"), **variables) as process:
        doomed, lasting = process.settings["REACH_URL"].split(",")
        pid = int(process.settings["REACH_FIRST_ROUTER_PID"])
        yield SimpleNamespace(doomed=doomed, lasting=lasting, kill=lambda: os.kill(pid, signal.SIGKILL))
        process.terminate()
        process.wait()


@pytest.fixture
def url(cluster):
    return cluster.lasting


def test_handlers_that_block_for_twice_the_lease_keep_it_and_200_that_end_at_once_all_arrive(mesh):
    started, free = threading.Semaphore(0), threading.Event()

    def block(n, task):
        started.release()
        free.wait(PATIENCE)
        return n

    async def block_loop(n, task):
        return block(n, task)

    def talk(n, task):
        started.release()
        while not free.wait(0.05):
            task.progress(n)
        return n

    served = mesh.serve("worker", concurrency=202, capabilities={"block": block, "loop": block_loop, "talk": talk})
    names = ["loop", "talk", *["block"] * 200]
    handles = mesh.submit_many({"capability": name, "input": n, "max_attempts": 1} for n, name in enumerate(names))
    assert all(started.acquire(timeout=PATIENCE) for _ in names)
    time.sleep(2 * LEASE)
    free.set()
    assert [handle.result() for handle in handles] == list(range(202))
    assert served.healthy


def test_a_call_that_holds_the_gil_past_the_lease_loses_its_attempt_and_the_agent_lives_on(
    mesh, url, namespace, tmp_path
):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with holder(url, namespace, "run") as process:
        handle = mesh.submit("hold.gil", str(pipe))
        process.until("blocking")
        eventually(lambda: outcomes(handle) == ["lost"])
        pipe.write_text("")
        # The first attempt's result, a 1, comes late and is refused.
        assert (handle.result(), outcomes(handle)) == (2, ["lost", "succeeded"])
        assert handle.get().attempts[1].instance == process.id


def test_when_its_router_is_killed_it_moves_and_each_handler_runs_once(mesh, cluster, namespace):
    started, killed, moved, runs = threading.Semaphore(0), threading.Event(), threading.Event(), []

    def work(ends, task):
        runs.append(ends)
        task.emit("before")
        task.usage(cost=1)
        started.release()
        killed.wait(PATIENCE)
        task.emit("between")
        return ends if ends == "in the gap" else task.step("last", lambda: moved.wait(PATIENCE) and ends)

    async def parent(input, task):
        runs.append("parent")
        return await task.call("work", "afterwards")

    with Mesh([cluster.doomed, cluster.lasting], namespace=namespace) as host:
        host.serve("worker", concurrency=2, capabilities={"work": work, "parent": parent})
        handles = [mesh.submit("work", "in the gap", delivery="at_most_once"), mesh.submit("parent")]
        assert all(started.acquire(timeout=PATIENCE) for _ in handles)
        cluster.kill()
        killed.set()
        assert handles[0].result() == "in the gap"
        moved.set()
        assert handles[1].result() == "afterwards"
    assert sorted(runs) == ["afterwards", "in the gap", "parent"]
    assert [event.data for event in handles[0].watch() if event.type == "delta"] == ["before", "between"]
    assert handles[0].get().usage.cost == 1


def test_what_a_router_took_but_never_acknowledged_is_sent_again_and_counts_once(mesh, url, namespace):
    free = threading.Event()

    def work(input, task):
        free.wait(PATIENCE)
        task.emit("once")
        task.usage(output_tokens=5)

    with TcpProxy(url) as proxy, Mesh([proxy.url, url], namespace=namespace) as host:
        served = host.serve("worker", capabilities={"work": work})
        handle = mesh.submit("work")
        until_state(handle, "running")
        proxy.drops_answers = True
        free.set()
        handle.result()
        proxy.kill()
        mesh.call("work")
        # A drain ends only once every result is acknowledged.
        served.close(timeout=3600)
    assert [event.data for event in handle.watch() if event.type == "delta"] == ["once"]
    assert (handle.get().usage.output_tokens, outcomes(handle)) == (5, ["succeeded"])


def test_with_no_router_it_says_so_stops_its_lost_handler_on_return_and_can_still_leave(mesh, url, namespace):
    errors, stops = SimpleQueue(), SimpleQueue()

    async def hold(input, task):
        try:
            await asyncio.Future()
        finally:
            stops.put(task.attempt)

    async def on_error(error):
        errors.put(error)

    with TcpProxy(url) as proxy, Mesh(proxy.url, namespace=namespace) as host:
        served = host.serve("worker", on_error=on_error, capabilities={"hold": hold})
        handle = mesh.submit("hold")
        until_state(handle, "running")
        proxy.kill()
        assert "it reaches no router" in errors.get(timeout=PATIENCE).message
        assert not served.healthy
        eventually(lambda: outcomes(handle) == ["lost"])
        proxy.down = False
        assert stops.get(timeout=PATIENCE) == 1
        until_state(handle, "running")
        proxy.kill()
        served.close(timeout=0.05)
        assert stops.get(timeout=PATIENCE) == 2


def test_handlers_that_hold_every_slot_after_a_cancel_are_reported(mesh, caplog):
    started, free = threading.Event(), threading.Event()
    mesh.serve("worker", concurrency=1, capabilities={"stuck": lambda: started.set() or free.wait(PATIENCE)})
    handle = mesh.submit("stuck")
    assert started.wait(PATIENCE)
    handle.cancel()
    [warning] = eventually(lambda: caplog.messages)
    assert warning.startswith('agent "worker": it takes no work, as every slot (1) is held')
    free.set()
    assert mesh.call("stuck") is True
