"""A handler's task reaches the calls that it makes through any mesh, from its thread or its loop."""

import asyncio
import threading

import pytest
from meshes import eventually

from reach_mesh import AsyncMesh, Mesh, ReachError


def parent_of(input, task):
    return task.mesh.task(task.id).get().parent_id


def test_every_way_to_start_a_task_makes_a_child_unless_it_is_detached(mesh, url, namespace):
    other = Mesh(url, namespace=namespace)

    def handler(input, task):
        return [
            other.call("parent.of"),
            other.submit("parent.of", b"bytes").result(),
            list(other.stream("parent.of"))[-1].data.output,
            other.submit_many([{"capability": "parent.of"}])[0].result(),
        ]

    def detaching(input, task):
        return other.submit("parent.of", detached=True).id

    # With one slot, a child can run only while its parent is suspended.
    mesh.serve("family", concurrency=1, capabilities={"parent.of": parent_of, "plain": handler, "detaching": detaching})
    handle = mesh.submit("plain")
    assert handle.result() == [handle.id] * 4
    assert mesh.task(mesh.call("detaching")).result() is None
    other.close()


async def test_the_task_follows_an_async_handler_into_its_tasks_and_threads(async_mesh, mesh):
    async def handler(input, task):
        return await asyncio.gather(async_mesh.call("parent.of"), asyncio.to_thread(mesh.call, "parent.of"))

    await async_mesh.serve("family", capabilities={"parent.of": parent_of, "async": handler})
    handle = await async_mesh.submit("async")
    assert await handle.result() == [handle.id] * 2
    assert await async_mesh.call("parent.of") is None


def test_a_mesh_of_another_namespace_acts_as_the_program(mesh, url, namespace):
    with Mesh(url, namespace=f"{namespace}-other") as other:
        other.serve("stranger", capabilities={"parent.of": parent_of})
        mesh.serve("family", capabilities={"ask": lambda input, task: other.call("parent.of")})
        assert mesh.call("ask") is None


def test_a_child_that_cannot_be_drafted_fails_its_parent_at_once(mesh):
    mesh.serve("family", capabilities={"careless": lambda input, task: mesh.call("careless", {1})})
    handle = mesh.submit("careless")
    with pytest.raises(ReachError, match="a child task failed: the input is not JSON"):
        handle.result()
    assert len(handle.get().attempts) == 1


def test_a_key_with_no_parent_is_refused(mesh):
    with pytest.raises(ReachError, match="this task has no parent"):
        mesh.call("any", key="k")


@pytest.mark.parametrize("wait", ["call", "stream"])
def test_the_end_of_an_attempt_stops_its_wait_and_leaves_its_child_for_the_next(mesh, url, namespace, wait):
    release, runs = threading.Event(), []
    mesh.serve("worker", capabilities={"slow": lambda input, task: runs.append(task.id) or release.wait()})
    own = AsyncMesh(url, namespace=namespace)

    async def handler(input, task):
        if wait == "call":
            return await own.call("slow")
        return [event async for event in own.stream("slow")][-1].data.output

    first = mesh.serve("family", capabilities={"parent": handler})
    handle = mesh.submit("parent")
    eventually(lambda: runs)
    first.close(timeout=0)
    release.set()
    mesh.serve("family", capabilities={"parent": handler})
    assert (handle.result(), len(runs), len(handle.get().attempts)) == (True, 1, 2)
    asyncio.run(own.close())


def test_a_script_under_reach_exec_stays_within_its_tasks_allow(mesh, url, namespace, monkeypatch):
    mesh.serve("family", capabilities={"parent.of": parent_of, "secret": parent_of})
    monkeypatch.setenv("REACH_TASK_ID", mesh.submit("secret", allow=["parent.*"], delay=3600).id)
    with Mesh(url, namespace=namespace) as script:
        assert script.call("parent.of") is None
        with pytest.raises(ReachError, match='is outside the "allow"'):
            script.call("secret")
