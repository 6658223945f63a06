import asyncio
import hashlib
import io
import json
import os
import threading

import pytest
from refusals import refused

from reach_mesh import File, Mesh
from reach_mesh.types import ExportSummary


@pytest.fixture(scope="module")
def source(url):
    with Mesh(url, namespace=f"source-{os.urandom(6).hex()}") as mesh:
        with Mesh(url, namespace=mesh.namespace, identity="other") as other:
            other.context.write("pin", id="hidden", visible_to=[])
        content = {"n": 2**60 + 1, "text": 'é\n"😀\u2028\x7f\x01'}
        mesh.context.write(content, id="goal", parents=["hidden"], summary="一\t\u2028", tags=["t"], project="p")
        files = {"big": File(os.urandom(600_000), "a.bin"), "empty": b""}
        mesh.context.write(files, id="files", parents=["goal"], visible_to=["anonymous"])
        mesh.context.erase(mesh.context.write(1, id="erased").id)
        mesh.board("p").set("k", None)
        mesh.board("p").delete("k")
        yield mesh


@pytest.fixture(scope="module")
def lines(source):
    """Of a small export: the header, the placeholder, the goal and the trailer."""
    file = io.BytesIO()
    source.context.export(file, ids=["goal"])
    return file.getvalue().decode().removesuffix("\n").split("\n")


def records_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


async def test_each_sdk_writes_the_same_file_and_reads_the_others(source, async_mesh, elsewhere, typescript, tmp_path):
    ours, theirs = tmp_path / "python.jsonl", tmp_path / "typescript.jsonl"
    assert source.context.export(ours) == ExportSummary(entries=4, placeholders=1, blobs=2, boards=1, board_changes=2)
    typescript("export", namespace=source.namespace, path=str(theirs))
    assert records_in(ours) == records_in(theirs)

    assert typescript("import", namespace=elsewhere.namespace, path=str(ours))["added"] == 6
    assert (await async_mesh.context.import_(theirs, dry_run=True)).added == 6
    assert await async_mesh.projects() == []
    assert (await async_mesh.context.import_(theirs)).added == 6
    assert await async_mesh.context.chain("files") == elsewhere.context.chain("files") == source.context.chain("files")
    assert await async_mesh.board("p").history("k") == source.board("p").history("k")
    assert (await async_mesh.context.import_(ours)).added == 0
    assert (await async_mesh.context.export(io.BytesIO(), project="p")).entries == 3


def test_a_file_as_an_editor_or_a_tool_saves_it_is_the_same_export(mesh, lines):
    respelt = [json.dumps(json.loads(line), sort_keys=True).replace('"entries": 2', '"entries": 2.0') for line in lines]
    assert mesh.context.import_(io.BytesIO(("\r\n".join(respelt) + "\r\n\r\n").encode("utf-8-sig"))).added == 2


def rechecked(lines):
    check, signed = "", [lines[0]]
    for line in lines[1:]:
        record = {key: value for key, value in json.loads(line).items() if key != "check"}
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        check = hashlib.sha256((check + text).encode()).hexdigest()[:16]
        signed.append(json.dumps({**record, "check": check}))
    return signed


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda it: [], "the input is empty"),
        (lambda it: it[1:], "line 1 of the input: this is not the header"),
        (lambda it: [it[0].replace("1", "2"), *it[1:]], "upgrade Agent-Reach"),
        (lambda it: it[:-1], "no trailer"),
        (lambda it: [*it[:2], it[2][:40]], "line 3 of the input: the line is not JSON"),
        (lambda it: [*it[:2], it[2].replace("goal", "foal"), it[3]], "line 3 of the input: the line does not match"),
        (lambda it: [it[0], "[1]"], "no part of an export"),
        (lambda it: [it[0], '{"entry":{"id":5}}'], "no part of an export"),
        (lambda it: [it[0], "[" * 100_000], "not JSON"),
        (lambda it: it + it, "more after the export's trailer"),
        (lambda it: ["\0".join(line) for line in it], "UTF-16"),
        (lambda it: rechecked([it[0], *it[2:]]), 'without its parent "hidden"'),
        (lambda it: rechecked([*it[:2], it[3]]), "the trailer counts 2 entries"),
        (lambda it: rechecked([it[0], '{"blob":{"id":"a","size":1}}', '{"chunk":"AA=="}']), "another hash"),
        (lambda it: rechecked([it[0], '{"board":{"project":"p","revision":"1"}}', it[1]]), "0 of its 1 changes"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_cause_and_nothing_is_stored(elsewhere, lines, spoil, words):
    with refused("INVALID_ARGUMENT", words) as caught:
        elsewhere.context.import_(io.BytesIO("\n".join(spoil(lines)).encode()))
    assert caught.value.message.endswith("Nothing was stored.")
    assert elsewhere.context.search().entries == []


def test_the_hubs_refusal_names_its_line(mesh, lines):
    mesh.context.write("another", id="goal")
    with refused("IDEMPOTENCY_CONFLICT", "line 3 of the input"):
        mesh.context.import_(io.BytesIO("\n".join(lines).encode()))


def test_a_failed_export_leaves_the_earlier_file_and_bad_places_are_named(mesh, tmp_path):
    path = tmp_path / "backup"
    path.write_text("earlier")
    with refused("NOT_FOUND"):
        mesh.context.export(path, ids=["absent"])
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "earlier")
    with refused("INVALID_ARGUMENT", 'open(path, "wb")'):
        mesh.context.export(io.StringIO())
    with refused("INVALID_ARGUMENT", "cannot write"):
        mesh.context.export(tmp_path / "no" / "folder")
    with refused("INVALID_ARGUMENT", "cannot read"):
        mesh.context.import_(tmp_path / "absent")
    with refused("INVALID_ARGUMENT", "is a folder"):
        mesh.context.import_(tmp_path)


async def test_cancelling_an_export_stops_it_short_of_its_trailer(async_mesh):
    writing, cancelled = threading.Event(), threading.Event()

    class Slow(io.BytesIO):
        def write(self, data):
            writing.set()
            cancelled.wait()
            return super().write(data)

    await async_mesh.context.write()
    file = Slow()
    exporting = asyncio.create_task(async_mesh.context.export(file))
    await asyncio.to_thread(writing.wait)
    exporting.cancel()
    await asyncio.wait([exporting])
    cancelled.set()
    await asyncio.get_running_loop().shutdown_default_executor()
    assert b'"entry"' in file.getvalue()
    assert b'"end"' not in file.getvalue()
