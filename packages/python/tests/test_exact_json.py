"""Numbers keep their digits and their types from Python to Python, by every road."""

import subprocess

import pytest
from meshes import CLI

# Their reprs are compared, since 1 == 1.0 == True.
VALUES = [1, 1.0, 0.1, -0.0, 1e22, True, None, [], {}, 2**53 + 1, 2**64 + 1, -(10**30), {"b": 1.0, "a": 1}]

HAND_OFF = """
kind: Workflow
name: hand.off
steps:
  first: { call: echo, input: "${{ input }}" }
  second: { call: echo, input: { got: "${{ steps.first.output }}" } }
output: "${{ steps.second.output.got }}"
"""


@pytest.fixture
def echo(mesh):
    def fails_once(input, task):
        if task.attempt == 1:
            raise RuntimeError("not yet")
        return input

    def in_pieces(input, task):
        task.emit(input)
        return task.step("keep", lambda: task.call("echo", input))

    capabilities = {"echo": lambda input, task: input, "fails.once": fails_once, "in.pieces": in_pieces}
    mesh.serve("echo", capabilities=capabilities)


def test_each_value_comes_back_as_it_went(mesh, echo):
    assert repr([mesh.call("echo", value) for value in VALUES]) == repr(VALUES)


def test_through_a_retry_a_delay_and_the_tasks_record(mesh, echo):
    handle = mesh.submit("fails.once", VALUES, delay=0.01, backoff=0)
    output, task = handle.result(), handle.get()
    assert (len(task.attempts), repr(output), repr(task.input), repr(task.output)) == (2, *[repr(VALUES)] * 3)


def test_through_a_delta_a_child_and_a_step(mesh, echo):
    events = list(mesh.stream("in.pieces", VALUES))
    assert repr([event.data for event in events if event.type == "delta"]) == repr([VALUES])
    assert repr(events[-1].data.output) == repr(VALUES)


def test_through_the_hub(mesh):
    mesh.serve("reader", capabilities={"read": lambda input, task: task.context.content})
    entry = mesh.context.write(VALUES)
    assert repr(mesh.context.get(entry.id).content) == repr(mesh.call("read", context=entry.id)) == repr(VALUES)


def test_by_reference(mesh, echo):
    assert repr(mesh.call("echo", [VALUES, "x" * 600_000, b"bytes"])[0]) == repr(VALUES)


def test_through_a_workflow_and_the_command_line(mesh, echo, url, namespace, tmp_path):
    def reach(*args):
        command = ["node", CLI, *args, "--url", url, "--namespace", namespace]
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout

    (tmp_path / "flow.yaml").write_text(HAND_OFF)
    reach("apply", tmp_path / "flow.yaml")
    assert repr(mesh.call("hand.off", VALUES)) == repr(VALUES)
    printed = reach("call", "hand.off", "[1.0, 9007199254740993, 18446744073709551617]")
    assert "".join(printed.split()) == "[1.0,9007199254740993,18446744073709551617]"
