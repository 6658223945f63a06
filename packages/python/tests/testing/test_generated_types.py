import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from meshes import CLI, ROOT
from pydantic import TypeAdapter

import reach_mesh
from reach_mesh.testing import run_handler

HOSTILE = 'type: ignore """ \\ # type: ignore\nraise SystemExit\u2028# mypy: ignore-errors'
STRING = {"type": "string"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


KEYS = record(["from", "名前"], **{"from": STRING, "名前": {"type": "integer"}, 'a-"b"\n': STRING, "__x": STRING})
SHAPE = {
    **record(["id"], id=STRING),
    "oneOf": [
        record(["kind", "radius"], kind={"const": "circle"}, radius={"type": "number"}),
        record(["kind", "sides"], kind={"enum": ["square", 'a "b"\n']}, sides={"type": "array", "items": STRING}),
    ],
}
JSON = {"anyOf": [{"type": ["string", "null"]}, {"type": "array", "items": ref("Json")}, ref("Table")]}
TABLE = {"type": "object", "additionalProperties": ref("Json")}
DOUBLING = {f"d{n}": {"anyOf": [{"type": "array", "items": ref(f"d{n + 1}")}, ref(f"d{n + 1}")]} for n in range(6)}
SCHEMAS = {
    "text.clean": (record(["text"], text={**STRING, "description": HOSTILE}), record(["text"], text=STRING)),
    "text-clean": ({"type": "integer"}, {"type": ["boolean", "null"]}),
    "class": (KEYS, KEYS),
    "订单.查询": (SHAPE, SHAPE),
    '9 🙂 "\\': (None, None),
    "tree": (record(["name"], name=STRING, parts={"type": "array", "items": {"$ref": "#"}}),) * 2,
    "json": ({**ref("Json"), "$defs": {"Json": JSON, "Table": TABLE}},) * 2,
    "merged": ({"allOf": [ref("A"), record(["b"], b=STRING)], "$defs": {"A": record(["a"], a=STRING)}},) * 2,
    "open": ({**record(["a"], a=STRING), "additionalProperties": True},) * 2,
    "file": ({"type": "string", "format": "binary"}, {"type": "array", "prefixItems": [STRING], "items": False}),
    "odd": ({"anyOf": [STRING, {"$ref": "#"}]}, {**ref("d0"), "$defs": {**DOUBLING, "d6": {"enum": [1.5, True]}}}),
}  # fmt: skip

# Each line that ends in "# wrong" must be refused, and no other.
USE = """
from typing import Any

from typing_extensions import assert_type

import reach_mesh
from capabilities import AsyncMesh, AsyncTask, Mesh, Task, TextCleanInput2, TreeInput, 订单查询Output


def handler(input: TextCleanInput2, task: Task) -> str:
    task.call("text.clean", {"text": 1})  # wrong
    return task.call("text.clean", input)["text"]


async def async_handler(input: TreeInput, task: AsyncTask) -> str:
    async with AsyncMesh() as mesh:
        assert_type(await (await mesh.submit("text-clean", 1)).result(), bool | None)
        await mesh.call("text-clean", "1")  # wrong
    return (await task.call("tree", input))["name"]


with Mesh() as mesh:
    mesh.serve("typed", capabilities={"a": handler, "b": async_handler})
    assert_type(mesh.call("text.clean", {"text": "a"}, timeout=5)["text"], str)
    assert_type(mesh.submit("text.clean", {"text": "a"}).result()["text"], str)
    mesh.stream("text.clean", {"text": "a"})
    mesh.stream("text.clean", {"txet": "a"})  # wrong
    mesh.call("text.clean")  # wrong
    mesh.call("text.clean", {})  # wrong
    mesh.call("text.claen", {"text": "a"})  # wrong
    mesh.call("text.clean", {"text": "a"}, timeout_ms=5)  # wrong
    mesh.call("text.clean", {"text": "a"})["words"]  # wrong
    assert_type(mesh.call("class", {"from": "a", "名前": 1, 'a-"b"\\n': "", "__x": ""})["名前"], int)
    mesh.call("class", {"from": "a", "名前": "1"})  # wrong
    shape: 订单查询Output = mesh.call("订单.查询", {"id": "1", "kind": 'a "b"\\n', "sides": []})
    if shape["kind"] == "circle":
        assert_type(shape["radius"], float)
    mesh.call("订单.查询", {"id": "1", "kind": "circle", "sides": []})  # wrong
    mesh.call("订单.查询", {"kind": "circle", "radius": 1})  # wrong
    assert_type(mesh.call('9 🙂 "\\\\'), Any)
    mesh.call("tree", {"name": "a", "parts": [{"name": "b", "parts": []}]})
    mesh.call("tree", {"name": "a", "parts": [{"name": "b", "parts": [{"name": 1}]}]})  # wrong
    mesh.call("json", [{"a": [None, "b"]}])
    mesh.call("json", [{"a": [None, 1]}])  # wrong
    mesh.call("merged", {"a": "", "b": ""})
    mesh.call("merged", {"b": ""})  # wrong
    assert_type(mesh.call("open", {"a": "", "more": 1})["a"], str)
    assert_type(mesh.call("file", b"bytes"), list[str])
    reach_mesh.Mesh.call(mesh, "not.declared", 1)
"""


def write_types(url, namespace, file):
    flags = ["--out", file, "--url", url, "--namespace", namespace]
    subprocess.run(["node", CLI, "types", *flags], check=True)


@pytest.fixture(scope="module")
def folder(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    capabilities = {
        name: {"handler": lambda: None, "description": HOSTILE, "input": input, "output": output}
        for name, (input, output) in SCHEMAS.items()
    }
    with reach_mesh.Mesh(url, namespace=f"types-{os.getpid()}") as mesh:
        mesh.serve("first", capabilities={"text.clean": capabilities["text.clean"]})
        write_types(url, mesh.namespace, folder / "single.py")
        mesh.serve("all", capabilities=capabilities)
        write_types(url, mesh.namespace, folder / "capabilities.py")
    (folder / "use.py").write_text(USE, encoding="utf-8")
    return folder


def test_mypy_accepts_right_use_and_refuses_wrong_use(folder):
    # The SDK's own check has filled this cache.
    package = ROOT / "packages/python"
    files = [folder / "use.py", folder / "single.py"]
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *files],
        cwd=package,
        env=os.environ | {"MYPYPATH": "src"},
        capture_output=True,
        text=True,
    )
    refused = {(Path(file).name, int(line)) for file, line in re.findall(r"(?m)^(.+?):(\d+): error", checked.stdout)}
    wrong = {("use.py", number) for number, line in enumerate(USE.split("\n"), 1) if line.endswith("# wrong")}
    assert refused == wrong, checked.stdout + checked.stderr


def test_at_run_time_it_has_the_classes_of_the_sdk_and_types_that_pydantic_can_use(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    import capabilities

    assert (capabilities.Mesh, capabilities.AsyncTask) == (reach_mesh.Mesh, reach_mesh.AsyncTask)
    assert capabilities.ClassInput.__required_keys__ == {"from", "名前"}
    with pytest.raises(ValueError, match=r"parts\.0\.name"):
        TypeAdapter(capabilities.TreeInput).validate_python({"name": "a", "parts": [{}]})

    def count(input: capabilities.TreeInput):
        return len(input["parts"])

    assert run_handler(count, {"name": "a", "parts": [{"name": "b"}]}) == 1
    assert runpy.run_path(folder / "single.py")["TextCleanInput"].__required_keys__ == {"text"}
