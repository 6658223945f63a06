import asyncio
import json
from datetime import datetime, timedelta, timezone
from queue import SimpleQueue

import pytest
from refusals import refused
from tcp_proxy import TcpProxy

from reach_mesh import File, Mesh, ReachError
from reach_mesh.types import AbsentBoardValue, HiddenEntry, UnreadFile


def ids(entries):
    return [entry.id for entry in entries]


def test_entries_are_written_read_walked_and_erased(mesh):
    context = mesh.context
    goal = context.write({"n": 2**60 + 1}, type="task_goal", summary="一", tags={"b", "a"}, project="p")
    left, right = (context.write(side, parents=[goal.id, goal.id], retention="transient") for side in ("l", "r"))
    join = context.write(parents=[left.id, right.id])

    assert context.get(goal.id) == goal
    assert (goal.content, goal.tags, goal.author) == ({"n": 2**60 + 1}, ["a", "b"], "anonymous")
    assert (left.project, left.parents, left.expires_at - left.created_at) == ("p", [goal.id], timedelta(days=1))
    assert context.chain(join.id) == [goal, left, right, join]
    assert [entry.content for entry in context.descendants(goal.id, content=False)] == [None] * 3
    assert ids(context.walk(left.id, down=True)) == [left.id, join.id]

    context.erase(goal.id)
    erased = context.chain(join.id)[0]
    assert (erased.id, erased.content, erased.summary, bool(erased.erased_at)) == (goal.id, None, "", True)


def test_an_id_of_ones_own_stores_once(mesh):
    assert mesh.context.write(1, id="mine") == mesh.context.write(1, id="mine")
    with refused("IDEMPOTENCY_CONFLICT"):
        mesh.context.write(2, id="mine")


def test_an_entry_is_hidden_from_those_it_leaves_out(mesh, url, namespace):
    secret = mesh.context.write("pin", visible_to=[])
    child = mesh.context.write(parents=[secret.id])
    assert (secret.visible_to, secret.id[14]) == ([], "4")  # An id of version 7 would tell its time.
    with Mesh(url, namespace=namespace, identity="other") as other:
        hidden = HiddenEntry(id=secret.id, parents=[])
        assert other.context.chain(child.id)[0] == next(other.context.walk(child.id)) == hidden
        with refused("PERMISSION_DENIED"):
            other.context.get(secret.id)


async def test_files_and_large_contents_stay_in_the_hub_until_a_walk_asks(mesh, async_mesh):
    content = {"text": "é" * 300_000, "file": File(b"bytes", "a.txt", "text/plain")}
    entry = await async_mesh.context.write(content, visible_to=["anonymous"])
    assert entry.content == mesh.context.get(entry.id).content == content

    [blocking] = mesh.context.walk(entry.id)
    [awaited] = [it async for it in async_mesh.context.walk(entry.id)]
    text = blocking.content.json()
    assert json.loads(text) == {**content, "file": None}
    assert await awaited.content.json() == text
    assert (blocking.content.bytes, blocking.content.files) == (
        len(text.encode()),
        [UnreadFile("/file", "a.txt", "text/plain", 5)],
    )
    assert 250_000 < len(start := await awaited.content.start()) < len(text)
    assert text.startswith(start)


async def test_writes_side_by_side_keep_their_order_behind_an_upload_and_fail_alone(async_mesh):
    write = async_mesh.context.write
    results = await asyncio.gather(
        write(b"upload", id="e0"),
        write(parents=["absent"]),
        *(write(n, id=f"e{n}", parents=[f"e{n - 1}"]) for n in range(1, 300)),
        return_exceptions=True,
    )
    assert results.pop(1).reason == "NOT_FOUND"
    assert await async_mesh.context.chain("e299") == results


@pytest.mark.parametrize(
    ("options", "reason", "words"),
    [
        ({"visibleTo": ["a"]}, "INVALID_ARGUMENT", 'the nearest is "visible_to"'),
        ({"tags": "one"}, "INVALID_ARGUMENT", "must be a list"),
        ({"summary": "\ud800"}, "INVALID_ARGUMENT", "surrogate"),
        ({"summary": "x" * 4097}, "TOO_LARGE", "move the rest"),
        ({"parents": [str(n) for n in range(1001)]}, "TOO_LARGE", "1001 parents"),
        ({"content": {"a": {1}}}, "INVALID_ARGUMENT", '"/a"'),
    ],
)
def test_a_bad_entry_is_refused_before_any_connection(options, reason, words, url):
    with refused(reason, words):
        Mesh(url).context.write(**options)


def test_search_and_assemble(mesh):
    warnings = []
    goal = mesh.context.write("ship the parcel", type="task_goal", tags=["x"])
    note = mesh.context.write("the parcel is late", parents=[goal.id], type="notes", on_warning=warnings.append)
    assert '"note"' in warnings[0]

    first = mesh.context.search("parcel", limit=1)
    second = mesh.context.search("parcel", limit=1, page=first.next)
    assert sorted(ids(first.entries + second.entries)) == [goal.id, note.id]
    assert mesh.context.search(type=["task_goal"], tag="x", since=goal.created_at).entries == [goal]
    assert mesh.context.search(until=datetime(2020, 1, 1, tzinfo=timezone.utc)).entries == []
    with refused("INVALID_ARGUMENT", "time zone"):
        mesh.context.search(since=goal.created_at.replace(tzinfo=None))

    prompt = mesh.context.assemble(note.id, max_tokens=500)
    assert (sorted(prompt.whole), "is late" in prompt.text) == ([goal.id, note.id], True)


def test_a_handler_builds_on_its_entry_and_its_children_on_its_newest(mesh):
    def parent(input, task):
        plan = task.mesh.context.write("plan")
        aside = task.mesh.context.write("aside", detached=True)
        carried = task.call("child")
        return [task.context.id, carried == plan.id, aside.parents, task.mesh.context.write("result").id]

    def child(input, task):
        mesh.context.write("found")
        return task.context.id

    mesh.serve("worker", capabilities={"parent": parent, "child": child})
    goal = mesh.context.write("goal")
    *facts, last = mesh.call("parent", context=goal.id)
    assert facts == [goal.id, True, []]
    assert [entry.content for entry in mesh.context.chain(last)] == ["goal", "plan", "found", "result"]


async def test_each_branch_gives_its_child_the_entry_that_it_wrote(async_mesh):
    async def parent(input, task):
        async def branch(n):
            await task.mesh.context.write(n)
            return await task.call("child", n)

        return await asyncio.gather(*map(branch, range(8)))

    await async_mesh.serve("w", capabilities={"parent": parent, "child": lambda input, task: task.context.content})
    assert await async_mesh.call("parent") == list(range(8))


def test_a_key_is_free_after_a_refusal_and_taken_after_a_write(mesh):
    def work(input, task):
        with refused("NOT_FOUND"):
            mesh.context.write(1, key="k", parents=["absent"])
        mesh.context.write(2, key="k")
        mesh.context.write(3, key="k")

    mesh.serve("worker", capabilities={"work": work})
    with refused("HANDLER_FAILED", 'already written another entry under the key "k"'):
        mesh.call("work", max_attempts=1)
    assert [entry.content for entry in mesh.context.search().entries] == [2]


def test_a_second_attempt_in_python_gets_the_entries_of_a_first_in_typescript(mesh, typescript):
    def work(input, task):
        write = task.mesh.context.write
        entries = [
            write(),
            write({"text": "é\n😀\u2028"}, type="artifact", summary="一", tags=["b", "a"], retention="transient"),
            write("twice", parents=[], project="p", visible_to=["worker"]),
            write("twice", parents=[], project="p", visible_to=["worker"]),
            write("second attempt", key="plan"),
            write({"file": File(b"bytes", "a.txt", "text/plain")}),
            write("x" * 600_000),
        ]
        return [ids(entries), entries[4].content]

    agent = mesh.serve("worker", capabilities={"work": work})
    agent.close()
    handle = mesh.submit("work")
    first = typescript("write")
    mesh.serve("worker", capabilities={"work": work})
    assert handle.result() == [first, "first attempt"]
    assert len(set(first)) == 7


def test_projects_close_and_reopen(mesh):
    mesh.context.write(project="p", retention="project")
    assert mesh.close_project("p").closed_at
    with refused("REJECTED", "closed"):
        mesh.context.write(project="p", retention="project")
    reopened = mesh.reopen_project("p")
    assert (reopened.closed_at, reopened.entries) == (None, {"transient": 0, "project": 1, "permanent": 0})
    assert mesh.projects() == [reopened]


async def test_a_board_keeps_versions_and_tells_null_from_no_value(mesh, async_mesh):
    board, twin = mesh.board("p"), async_mesh.board("p")
    assert board.get("k") == AbsentBoardValue("k")
    first = board.set("k", None, if_version=board.get("k").version)
    assert (first.value, first.deleted, first.version) == (None, False, 1)
    with refused("VERSION_CONFLICT"):
        await twin.set("k", 1, if_version=0)
    with refused("INVALID_ARGUMENT", "only be JSON"):
        board.set("k", b"bytes")
    assert await twin.get("k") == first
    assert (await twin.delete("k", if_version=1)).deleted
    assert board.delete("k") is None
    board.set("k", 3)
    assert [change.version for change in await twin.history("k")] == [3, 2, 1]
    assert [change.version for change in board.history("k", limit=1, before=3)] == [2]
    assert [change.value for change in await twin.list()] == [3]
    assert (await anext(twin.watch(after=1))).deleted


def test_a_board_too_large_for_one_message_is_listed_whole(mesh):
    board = mesh.board("p")
    for key in "abcaaa":
        board.set(key, key * 500_000)
    assert [change.key for change in board.list()] == ["a", "b", "c"]
    assert [change.version for change in board.history("a")] == [4, 3, 2, 1]


def test_a_watch_gives_each_change_once_through_a_break(mesh, url, namespace):
    board = mesh.board("p")
    for key in "ba":
        board.set(key, 0)
    with TcpProxy(url) as proxy, Mesh(proxy.url, namespace=namespace) as far, far.board("p").watch() as changes:
        board.set("c", 0)
        assert [next(changes).key for _ in range(3)] == ["b", "a", "c"]
        board.set("d", 0)
        assert next(changes).key == "d"
        proxy.cut()
        board.set("e", 0)
        assert next(changes).key == "e"


def test_a_cancel_ends_the_watch_of_a_blocking_handler(mesh):
    seen = SimpleQueue()

    def watch(input, task):
        try:
            for change in task.mesh.board("p").watch():
                seen.put(change.key)
        except Exception as error:
            seen.put(error.reason)

    mesh.board("p").set("k", 1)
    mesh.serve("watcher", capabilities={"watch": watch})
    handle = mesh.submit("watch")
    assert seen.get(timeout=30) == "k"
    handle.cancel()
    assert seen.get(timeout=30) == "CANCELED"


def test_a_handler_with_no_right_to_the_context_has_its_tasks_project(admin, secured):
    def work(input, task):
        board, context = task.mesh.board("p"), task.mesh.context
        board.set("k", board.get("k").value + 1)
        entry = context.write(b"secret")
        return [next(board.watch()).value, [it.content for it in context.chain(entry.id)]]

    admin.board("p").set("k", 1)
    goal = admin.context.write("goal", project="p")
    with Mesh(secured.url, token=admin.tokens.create("worker", serve=["work"]).token, tls=secured.tls) as worker:
        worker.serve("worker", capabilities={"work": work})
        assert admin.call("work", context=goal.id, max_attempts=1) == [2, ["goal", b"secret"]]
        with refused("PERMISSION_DENIED"):
            worker.board("p").get("k")


def test_a_whole_entry_is_not_taken_for_content(mesh):
    entry = {"type": "task_goal", "content": "x"}
    with pytest.raises(ReachError, match="looks like a whole entry"):
        mesh.context.write(entry)
    assert mesh.context.write(entry, type="note").content == entry
