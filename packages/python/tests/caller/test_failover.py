import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from meshes import eventually
from tcp_proxy import TcpProxy

from reach_mesh import AsyncMesh, Mesh, ReachError
from reach_mesh._caller import submissions


@pytest.fixture
def dead_url():
    """A port that is taken, and on which nothing listens."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{taken.getsockname()[1]}"


def test_connecting_passes_over_a_dead_router_and_says_when_all_are(url, namespace, dead_url):
    with Mesh(f"{dead_url}, {url.replace('127.0.0.1', 'localhost')}", namespace=namespace) as mesh:
        assert mesh.call("echo", 1) == 1
    for use in (Mesh.connect, lambda mesh: mesh.call("echo"), lambda mesh: mesh.submit_many([{"capability": "echo"}])):
        with pytest.raises(ReachError, match=f'no mesh answers at {dead_url}; start one with "reach dev"') as caught:
            use(Mesh(dead_url))
        assert (caught.value.reason, caught.value.retryable) == ("UNAVAILABLE", True)


def test_a_mesh_that_failed_to_connect_tries_again_at_its_next_use(url, namespace):
    with TcpProxy(url) as router:
        router.down = True
        mesh = Mesh(router.url, namespace=namespace)
        with pytest.raises(ReachError):
            mesh.call("echo")
        router.down = False
        assert mesh.call("echo", 1) == 1
        mesh.close()


async def test_calls_whose_answers_were_lost_run_once_and_in_order_through_the_next_router(url, namespace, unique):
    with TcpProxy(url) as first:
        async with (
            AsyncMesh([first.url, url], namespace=namespace) as mesh,
            AsyncMesh(url, namespace=namespace) as other,
        ):
            first.drops_answers = True
            calls = asyncio.gather(
                *(mesh.call("count", ordering_key=unique, labels={"run": unique}) for _ in range(40))
            )
            while not (await other.tasks(labels={"run": unique}, state="succeeded")).tasks:
                await asyncio.sleep(0.02)
            first.kill()
            assert await calls == list(range(40))
            assert len((await mesh.tasks(labels={"run": unique})).tasks) == 40


def test_a_watch_and_a_result_go_on_through_a_break_with_no_gap_or_repeat(mesh, url, namespace):
    with TcpProxy(url) as first, Mesh([first.url, url], namespace=namespace) as own, ThreadPoolExecutor(1) as thread:
        handle = own.submit("talk", {"words": list("abcdef"), "hang": True})
        result = thread.submit(handle.result)
        seen = []
        for event in handle.watch():
            seen.append(event)
            if event.data == "f":
                first.kill()
                mesh.task(handle.id).cancel()
        assert [event.data for event in seen if event.type == "delta"] == list("abcdef")
        assert [event.seq for event in seen] == sorted({event.seq for event in seen})
        assert (seen[-1].data.state, result.exception().reason) == ("canceled", "CANCELED")


def test_an_upload_goes_on_through_the_next_router(url, namespace, unique):
    with TcpProxy(url) as first, Mesh([first.url, url], namespace=namespace) as mesh:
        mesh.tasks(limit=1)
        first.kill()
        assert mesh.call("echo", unique.encode()) == unique.encode()


def test_a_submit_that_no_router_confirms_fails_and_says_whether_it_was_sent(url, namespace, unique, mesh, monkeypatch):
    monkeypatch.setattr(submissions, "RESEND", 0.3)
    with TcpProxy(url) as router, Mesh(router.url, namespace=namespace) as own, ThreadPoolExecutor(1) as thread:
        router.drops_answers = True
        sent = thread.submit(own.submit, "echo", labels={"run": unique})
        [task] = eventually(lambda: mesh.tasks(labels={"run": unique}).tasks)
        router.kill()
        assert f'it may be stored all the same: see "reach task {task.id}"' in str(sent.exception())
        with pytest.raises(ReachError, match="it was never sent") as caught:
            own.submit("echo")
        assert caught.value.reason == "UNAVAILABLE"


async def test_closing_fails_what_waits_and_all_later_use_but_leaves_the_tasks(async_mesh, url, namespace):
    stored = asyncio.get_running_loop().create_future()
    async with AsyncMesh(url, namespace=namespace) as own:
        call = asyncio.create_task(own.call("hang", delay=3600, on_stored=stored.set_result))
        handle = own.task(await stored)
        events = handle.watch()
        await anext(events)
        watch = asyncio.ensure_future(anext(events))
        await handle.get()
    for waiting in (call, watch, own.call("echo"), handle.get(), own.connect(), anext(own.stream("echo"))):
        with pytest.raises(ReachError, match="was closed; make a new Mesh") as caught:
            await waiting
        assert caught.value.reason == "CANCELED"
    await own.close()
    assert (await async_mesh.task(handle.id).get()).state == "waiting"
