import asyncio
import threading
from contextvars import copy_context
from queue import SimpleQueue

from refusals import refused
from tcp_proxy import TcpProxy

from reach_mesh import AsyncMesh, Mesh, ReachError


def take(queue, count=1):
    return [queue.get(timeout=30) for _ in range(count)]


async def test_notices_arrive_in_order_on_the_subscribers_own_loop(async_mesh):
    heard = asyncio.Queue()
    loop = asyncio.get_running_loop()

    async def hear(notice):
        heard.put_nowait((notice.id, notice.data, asyncio.get_running_loop() is loop))

    async with await async_mesh.subscribe("code.*", hear), await async_mesh.subscribe("other", lambda it: hear(it)):
        sent = await asyncio.gather(*(async_mesh.publish("code.merged", n) for n in range(300)))
        assert [await heard.get() for _ in sent] == [(it.id, n, True) for n, it in enumerate(sent)]
        first, again = [await async_mesh.publish("other", idempotency_key="k") for _ in range(2)]
        assert (again.id, again.duplicate, await heard.get()) == (first.id, True, (first.id, None, True))


def test_bad_notices_and_subscriptions_are_refused(mesh):
    with refused("INVALID_ARGUMENT", "only be JSON"):
        mesh.publish("t", b"bytes")
    with refused("TOO_LARGE"):
        mesh.publish("t", "x" * 600_000)
    with refused("INVALID_ARGUMENT", '"a.*"'):
        mesh.publish("a.*")
    with refused("INVALID_ARGUMENT", '"a*"'):
        mesh.subscribe("a*", print)
    with refused("INVALID_ARGUMENT", 'needs a "group"'):
        mesh.subscribe("t", print, concurrency=2)


def test_a_group_shares_notices_at_once_and_gets_again_one_whose_handler_raised(mesh):
    done, errors = SimpleQueue(), SimpleQueue()
    together, failed = threading.Barrier(4, timeout=30), []

    def handle(notice):
        if notice.data == "flaky" and not failed:
            failed.append(notice)
            raise ValueError("once")
        if notice.data != "flaky":
            together.wait()
        done.put(notice.data)

    for _ in range(2):
        mesh.subscribe("t", handle, group="g", concurrency=2, on_error=lambda *both: errors.put(both))
    for data in (0, 1, 2, 3, "flaky"):
        mesh.publish("t", data)
    assert sorted(take(done, 5), key=str) == [0, 1, 2, 3, "flaky"]
    [(error, notice)] = take(errors)
    assert (str(error), notice) == ("once", failed[0])


def test_a_subscription_misses_and_repeats_nothing_through_a_break(mesh, url, namespace):
    heard = SimpleQueue()
    with TcpProxy(url) as proxy, Mesh(proxy.url, namespace=namespace) as far:
        far.subscribe("t", lambda notice: heard.put(notice.data))
        mesh.publish("t", 1)
        assert take(heard) == [1]
        proxy.kill()
        mesh.publish("t", 2)
        proxy.down = False
        mesh.publish("t", 3)
        assert take(heard, 2) == [2, 3]


def test_a_notices_handler_carries_on_the_chain_unless_it_detaches(mesh):
    started = SimpleQueue()

    def react(notice):
        started.put((notice, mesh.submit("next").get(), mesh.submit("next", detached=True).get()))

    mesh.serve("w", capabilities={"first": lambda: mesh.publish("one").id, "next": lambda: None})
    mesh.subscribe("one", lambda notice: mesh.publish("two"))
    mesh.subscribe("two", react)
    first = mesh.submit("first", labels={"order": "1"}).get()
    [(notice, chained, detached)] = take(started)
    assert (notice.trace_id, chained.trace_id, chained.labels) == (first.trace_id, first.trace_id, {"order": "1"})
    assert (chained.parent_id, detached.labels) == (None, {})
    assert detached.trace_id != first.trace_id


def test_a_detached_notice_stays_within_its_publishers_allow(mesh):
    outcomes = SimpleQueue()
    mesh.serve("w", capabilities={"first": lambda: mesh.publish("t", detached=True).id, "next": lambda: None})
    mesh.subscribe("t", lambda _: outcomes.put(mesh.call("next")), on_error=lambda error, _: outcomes.put(error))
    mesh.call("first", allow=[])
    assert take(outcomes)[0].reason == "PERMISSION_DENIED"


def test_closing_waits_for_a_handler_which_may_publish_and_may_itself_close(mesh, url, namespace):
    heard = SimpleQueue()
    closing = Mesh(url, namespace=namespace)

    def finish(notice):
        closing.close()
        closing.publish("late", closing.context.write("written").content)

    mesh.subscribe("late", lambda notice: heard.put(notice.data))
    subscription = closing.subscribe("t", finish)
    assert not subscription.wait_closed(0)
    mesh.publish("t")
    assert take(heard) == ["written"]
    assert subscription.wait_closed()
    closing.close()
    with refused("CANCELED"):
        closing.subscribe("t", print)


def test_what_a_handler_leaves_behind_waits_for_the_whole_of_a_close(mesh, url, namespace):
    contexts = SimpleQueue()
    closing = Mesh(url, namespace=namespace)
    closing.subscribe("t", lambda notice: contexts.put(copy_context()))
    mesh.publish("t")
    mesh.publish("t")
    # The second begins only once the first has ended.
    left_behind, _ = take(contexts, 2)
    left_behind.run(closing.close)
    with refused("CANCELED"):
        closing.agents()


def test_a_member_whose_loop_has_closed_leaves_its_share_to_the_group(mesh):
    heard, errors = SimpleQueue(), SimpleQueue()

    async def never(notice):
        heard.put("on a closed loop")

    asyncio.run(AsyncMesh._over(mesh._core).subscribe("t", never, group="g", on_error=lambda it, _: errors.put(it)))
    mesh.publish("t", 1)
    assert "event loop" in take(errors)[0].message
    mesh.subscribe("t", lambda notice: heard.put(notice.data), group="g")
    assert take(heard) == [1]


def test_a_broadcast_reaches_every_instance_and_may_close_one(mesh):
    heard, errors = SimpleQueue(), SimpleQueue()

    def leave(notice):
        leaver.close()
        heard.put(notice.data)

    capabilities = {"x": lambda: None}
    leaver = mesh.serve("a", capabilities=capabilities, on_broadcast=leave, drain_timeout=600)
    mesh.serve("a", capabilities=capabilities, on_broadcast=lambda notice: 1 / 0, on_error=errors.put)
    mesh.broadcast("stop")
    assert (take(heard), leaver.wait_closed(20)) == (["stop"], "closed")
    [error] = take(errors)
    assert (type(error), type(error.cause)) == (ReachError, ZeroDivisionError)
