import pytest

from reach_mesh import ReachError
from reach_mesh._tools.find import _warn_once
from reach_mesh.testing import run_handler
from reach_mesh.types import Plan

PLAN = {"name": "plan.1", "capabilities": ["text.count"], "yaml": "kind: Workflow\n"}


async def test_a_request_brings_the_orchestrator_which_says_how_to_set_a_model(mesh, async_mesh):
    with pytest.raises(ReachError, match="REACH_PLANNER_URL") as done:
        mesh.do("数一数字数", labels={"order": "1"})
    with pytest.raises(ReachError, match="REACH_PLANNER_URL") as planned:
        await async_mesh.plan("count the words")
    assert (done.value.code, planned.value.code) == ("NO_MODEL", "NO_MODEL")
    task = mesh.task(done.value.task_id).get()
    assert (task.capability, task.input, task.labels) == ("reach.do", {"text": "数一数字数"}, {"order": "1"})
    assert mesh.task(planned.value.task_id).get().input == {"text": "count the words", "dryRun": True}


def test_a_request_must_be_text(mesh):
    with pytest.raises(ReachError, match="the request"):
        mesh.do({"text": "count"})
    with pytest.raises(ReachError, match="has no text"):
        mesh.plan(" ")


def test_a_dry_run_is_pointed_to_plan(mesh):
    with pytest.raises(ReachError, match=r"mesh\.plan\(text\)"):
        mesh.do("count", dry_run=True)


def test_find_warns_once_until_the_trouble_clears(mesh, caplog):
    connection = mesh._core.connection
    for warning in ["down", "down", "still down", "", "down again"]:
        _warn_once(connection, warning)
    assert caplog.messages == ["down", "down again"]


def test_in_a_handler_each_is_a_child_that_a_stand_in_can_answer(mesh, async_mesh):
    def blocking(text, _):
        return [mesh.do(text), mesh.plan(text).name]

    async def awaiting(text, _):
        return [await async_mesh.do(text), await async_mesh.plan(text) == Plan(**PLAN)]

    calls = {"reach.do": lambda request, _: PLAN if request.get("dryRun") else request["text"].upper()}
    assert run_handler(blocking, "a", calls=calls) == ["A", "plan.1"]
    assert run_handler(awaiting, "b", calls=calls) == ["B", True]
