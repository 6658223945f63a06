import random
from datetime import date
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, Field

from reach_mesh import File, ReachError
from reach_mesh._caller.draft import Draft


def test_json_past_the_inline_limit_goes_by_reference_both_ways(mesh):
    value = {"text": "é🙂" * 200_000}
    handle = mesh.submit("echo", value)
    assert handle.result() == value
    assert list(handle.watch())[-1].data.output == value
    task = handle.get()
    assert task.input == task.output == value


def test_bytes_and_files_stand_anywhere_and_are_what_typescript_expects(mesh, tmp_path):
    large = random.Random(1).randbytes(1_200_000)
    (tmp_path / "offer.pdf").write_bytes(b"%PDF")
    file, blob = File.read(tmp_path / "offer.pdf"), File(b"\0\xff", media_type="image/png")
    value = {"a/b~c": [large, None, bytearray(b"x")], "": {"file": file, "blob": blob}, "empty": b""}
    assert mesh.call("echo", value) == value
    assert mesh.call("echo", memoryview(b"whole")) == b"whole"
    kinds = ["Buffer", ["File", "offer.pdf", "application/pdf"], ["Blob", None, "image/png"]]
    assert mesh.call("kinds", [b"x", file, blob]) == kinds


def test_a_model_is_sent_by_its_aliases_with_its_files(mesh):
    class Offer(BaseModel):
        due_on: date = Field(alias="dueOn")
        scan: File | None = None

    assert mesh.call("echo", Offer(dueOn="2030-01-02")) == {"dueOn": "2030-01-02", "scan": None}
    scan = File(b"\xff", "scan.png")
    assert mesh.call("echo", [Offer(dueOn="2030-01-02", scan=scan)]) == [{"dueOn": "2030-01-02", "scan": scan}]


@pytest.mark.parametrize(
    ("make", "reason", "message"),
    [
        (lambda: bytes(64 * 1024 * 1024 + 1), "TOO_LARGE", "is 67108865 bytes, and the limit is 67108864"),
        (lambda: [b""] * 1001, "TOO_LARGE", "1001 files or runs of bytes"),
        (lambda: File(b"", "n" * 5_000_000), "TOO_LARGE", "the names and places of the blobs"),
        (lambda: File(b"", "a\0b"), "INVALID_INPUT", "holds a NUL"),
        (lambda: File(b"", "caf\udce9"), "INVALID_INPUT", "half of a surrogate pair"),
    ],
)
def test_what_cannot_be_sent_is_refused_and_the_stream_lives(mesh, make, reason, message):
    with pytest.raises(ReachError, match=message) as caught:
        mesh.call("echo", make())
    assert caught.value.reason == reason
    assert mesh.call("echo", 1) == 1


@pytest.mark.parametrize(
    ("input", "options", "spelled_in_typescript"),
    [
        ({"text": "翻译 \u2028\x7f\n\ud800", "n": [1, 0.5, None]}, {}, {}),
        (1, {"key": "étape 1"}, {"key": "étape 1"}),
        (1, {"agent_tags": ["b", "a"], "project": "p"}, {"agentTags": ["b", "a"], "project": "p"}),
        ({"bytes": b"\xff", "file": File(b"1", "ü.txt", "text/plain")}, {}, {}),
        ("x" * 600_000, {}, {}),
    ],
    ids=["default key", "own key", "selector", "attachments", "by reference"],
)
def test_a_child_gets_the_id_that_typescript_gives_it(mesh, input, options, spelled_in_typescript):
    parent = mesh.submit("relay", {"capability": "echo", "input": input, "options": spelled_in_typescript})
    parent.result()
    [child] = mesh.tasks(root_id=parent.id, capability="echo").tasks
    attempt = SimpleNamespace(
        task_id=parent.id, request_id=parent.id, fence="f", context_id="", ending=None, usage=None
    )
    attempt.occurrence = lambda fingerprint: 1
    draft, connection = Draft("echo", input, options), mesh._core.connection
    draft.place(attempt, connection.limits)
    if draft.cargo:
        draft.load(mesh._core.run_blocking(lambda: draft.cargo.ship(connection.blobs)))
    assert draft.id == child.id
