"""Each tree is compared whole with the one that the TypeScript SDK grows from the same tasks."""

import dataclasses
import re
from datetime import datetime, timedelta

import pytest
from meshes import eventually
from refusals import refused

from reach_mesh import Budget, PermanentError
from reach_mesh.types import Usage

WORKFLOW = """
kind: Workflow
name: flow
steps:
  each: { call: work, forEach: "${{ [1, 2] }}", input: "${{ item }}", compensate: { call: work } }
  joined: { call: work, idempotencyKey: earlier }
  skipped: { call: work, if: "false" }
  constant: { value: 1 }
  nap: { sleep: 1ms }
  mended: { call: fail, fallback: { call: work } }
  defaulted: { call: fail, fallback: { value: 1 } }
  broken: { value: "${{ 1 / 0 }}", continueOnError: true }
  loop: { repeat: { steps: { inner: { call: work } }, until: round == 2, max: 3 } }
  poll: { gather: work }
  vote: { decide: vote }
  question: { ask: Go on?, needs: [each, joined, skipped, constant, nap, mended, defaulted, broken, loop, poll, vote] }
  last: { call: fail, needs: [question] }
  never: { call: work, needs: [last] }
---
kind: Workflow
name: checked
steps: { a: { value: 1 } }
checks: [{ that: "false", message: wrong }]
"""


def shape_of(value):
    """Either SDK's tree as JSON with Python's names, less what is absent."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        named = {re.sub("[A-Z]", r"_\g<0>", key.removesuffix("Ms")).lower(): shape_of(it) for key, it in value.items()}
        return {key: it for key, it in named.items() if it is not None and it is not False and it != []}
    if isinstance(value, list):
        return [shape_of(it) for it in value]
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return value // timedelta(milliseconds=1) if isinstance(value, timedelta) else value


@pytest.fixture
def traced(mesh, typescript):
    def work(input, task):
        task.usage(input_tokens=1, cost=0.1)

    def fail():
        raise PermanentError("broken")

    mesh.serve("a", capabilities={"work": work, "fail": fail, "vote": lambda: "yes"})
    mesh.serve("b/c", capabilities={"vote": lambda: "yes"})
    mesh.serve("~d", capabilities={"vote": lambda: None})

    def trace(id, **options):
        ours = mesh.trace(id, **options)
        assert shape_of(ours.tree) == shape_of(typescript("trace", id=id, **options))
        return ours

    return trace


def test_a_handlers_tree(mesh, traced):
    def parent(input, task):
        task.step("plan", lambda: 1)
        task.sleep(0.001)
        task.ask("Go on?", timeout=0.001, default=True)
        task.mesh.gather("work", key="a/b")
        task.mesh.decide("vote")
        task.call("work", on_complete="work")
        eventually(lambda: len(mesh.tasks(capability="work", state="succeeded").tasks) == 3)

    mesh.serve("parent", capabilities={"parent": parent})
    handle = mesh.submit("parent", budget=Budget(cost=5))
    handle.result()
    trace = traced(handle.id)
    [root] = trace.tree
    assert [node.kind for node in root.children] == ["step", "sleep", "question", "gather", "decide", "task"]
    assert (trace.usage, trace.budgets, root.children[4].verdict) == (Usage(3, 0, 0.3), [root.budget], "yes")
    assert mesh.trace(trace.trace_id).tree == trace.tree

    newest = traced(handle.id, limit=1)
    assert (newest.truncated, len(newest.tasks), newest.tree[0].children[0].children[0].follows_on) == (True, 3, True)
    with refused("NOT_FOUND"):
        mesh.trace("0" * 32)


def test_a_workflows_steps_under_way_failed_and_retried(mesh, traced):
    def states(trace):
        return {node.name: node.state for node in trace.tree[0].children}

    mesh.config.apply([{"name": "flow.yaml", "text": WORKFLOW}])
    eventually(lambda: mesh.capabilities("flow") and mesh.capabilities("checked"))
    mesh.call("work", idempotency_key="earlier")
    run = mesh.submit("flow")
    [question] = eventually(lambda: mesh.questions().questions)
    eventually(lambda: run.get().state == "suspended")
    assert states(traced(run.id)).items() > {("last", "pending"), ("mended", "fell_back"), ("skipped", "skipped")}

    mesh.answer(question.id, True)
    with refused("HANDLER_FAILED"):
        run.result()
    assert states(traced(run.id)).items() > {("each", "compensated"), ("last", "failed"), ("never", "not_run")}
    needs = {node.name: node.needs for node in mesh.trace(run.id).tree[0].children}
    assert (needs["each"], needs["never"], len(needs["question"])) == ([], ["last"], 11)
    assert traced(run.id, limit=12).truncated

    for handle in (mesh.retry(run.id), mesh.submit("checked")):
        with refused("HANDLER_FAILED"):
            handle.result()
        last = traced(handle.id).tree[0].children[-1]
    assert (last.kind, last.state) == ("check", "failed")
