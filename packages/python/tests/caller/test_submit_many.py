import asyncio

import pytest

from reach_mesh import Budget, ReachError
from reach_mesh._caller import submit_many


def reasons(results):
    return [result.reason if isinstance(result, ReachError) else "stored" for result in results]


def test_a_bad_item_fails_alone(mesh):
    results = mesh.submit_many(
        [
            {"capability": "echo", "input": 1},
            {"capability": "nobody"},
            {"capability": "echo", "input": {1}},
            {"capability": "echo", "priorty": "high"},
            {"input": 1},
            "echo",
            {"capability": "echo", "key": "k"},
            {"capability": "echo", "key": "k"},
            {"capability": "echo", "depends_on": ["no such key"]},
            {"capability": "echo", "input": b"2", "priority": "low"},
        ],
        priority="high",
    )
    bad = "INVALID_ARGUMENT"
    assert reasons(results) == [
        "stored",
        "UNKNOWN_CAPABILITY",
        "INVALID_INPUT",
        *[bad] * 3,
        "stored",
        bad,
        bad,
        "stored",
    ]
    assert [(one.result(), one.get().priority) for one in (results[0], results[-1])] == [(1, "high"), (b"2", "low")]
    assert mesh.submit_many([]) == []


def test_an_items_option_that_is_none_leaves_its_default_except_for_context(mesh):
    entry = mesh.context.write("goal")
    items = [{"capability": "echo", "priority": None, "context": None}, {"capability": "echo", "priority": "low"}]
    tasks = [handle.get() for handle in mesh.submit_many(items, priority="high", context=entry.id)]
    assert [(task.priority, task.context_id) for task in tasks] == [("high", None), ("low", entry.id)]


def test_items_name_each_other_by_key_in_any_order(mesh):
    earlier = mesh.submit("echo")
    join, left, right, *rest = mesh.submit_many(
        [
            {"capability": "echo", "key": "join", "depends_on": ["left", "right", earlier]},
            {"capability": "echo", "key": "left"},
            {"capability": "echo", "key": "right", "depends_on": ["left"]},
            {"capability": "echo", "key": "hen", "depends_on": ["egg"]},
            {"capability": "echo", "key": "egg", "depends_on": ["hen"]},
            {"capability": "echo", "depends_on": ["broken"]},
            {"capability": "echo", "key": "broken", "input": {1}},
        ]
    )
    assert join.get().depends_on == [left.id, right.id, earlier.id]
    assert reasons(rest) == ["DEADLOCK", "DEADLOCK", "DEPENDENCY_FAILED", "INVALID_INPUT"]
    assert rest[2].cause is rest[3]


def test_an_item_that_waits_for_an_id_keeps_its_place_on_its_ordering_key(mesh, unique):
    items = [
        {"capability": "count", "ordering_key": unique, "depends_on": ["later"]},
        {"capability": "count", "ordering_key": unique},
        {"capability": "echo", "key": "later"},
    ]
    assert [handle.result() for handle in mesh.submit_many(items)] == [0, 1, None]


def test_a_refusal_passes_down_a_long_chain(mesh):
    chain = [{"capability": "echo", "key": f"{n}", "depends_on": [f"{n - 1}"]} for n in range(1, 2000)]
    results = mesh.submit_many([*chain, {"capability": "nobody", "key": "0"}])
    assert {error.cause.reason for error in results[:-1]} == {"UNKNOWN_CAPABILITY"}


def test_a_key_that_is_in_the_batch_is_a_duplicate(mesh, unique):
    items = [{"capability": "echo", "input": n, "key": f"row {n}"} for n in range(3)]
    first = mesh.submit_many(items[:2], batch=unique, budget=Budget(tasks=50))
    again = mesh.submit_many(items, batch=unique)
    assert [handle.duplicate for handle in again] == [True, True, False]
    assert [handle.id for handle in again[:2]] == [handle.id for handle in first]
    [budget] = again[2].get().budgets
    assert (budget.of, budget.name, budget.limit) == ("batch", unique, Budget(tasks=50))


def test_a_generator_may_reuse_its_item_and_is_drawn_no_faster_than_the_mesh_stores(mesh, unique, monkeypatch):
    monkeypatch.setattr(submit_many, "_WINDOW_BYTES", 10_000)
    stored, ahead = [], []

    def items():
        item = {"capability": "echo", "input": {}}
        for n in range(100):
            ahead.append(n - len(stored))
            item["input"]["n"] = n
            yield item

    handles = mesh.submit_many(items(), on_stored=stored.append)
    assert [handle.result() for handle in handles] == [{"n": n} for n in range(100)]
    assert max(ahead) < 60


def test_more_than_grpcs_limit_on_a_message_is_split_into_frames(mesh):
    results = mesh.submit_many({"capability": "nobody", "input": "x" * 400_000} for _ in range(12))
    assert reasons(results) == ["UNKNOWN_CAPABILITY"] * 12


async def test_a_slow_source_has_its_items_sent_as_they_come_and_they_stay_if_it_raises(async_mesh, unique):
    stored = asyncio.get_running_loop().create_future()

    async def items():
        yield {"capability": "echo", "on_stored": stored.set_result}
        await stored
        yield {"capability": "echo"}
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        await async_mesh.submit_many(items(), labels={"run": unique})
    assert len((await async_mesh.tasks(labels={"run": unique})).tasks) == 2


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        ({"capability": "echo"}, {}, "must be a list or another iterable"),
        ([], {"budget": Budget(tasks=1)}, "is that of its batch, and it has none"),
        ([], {"idempotency_key": "k"}, 'has no option "idempotency_key"'),
    ],
)
def test_what_is_wrong_for_all_items_is_raised(mesh, items, options, message):
    with pytest.raises(ReachError, match=message):
        mesh.submit_many(items, **options)
