import inspect
import keyword
import re

import pytest

from reach_mesh import AsyncMesh, Mesh


def python_name(name):
    snake = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
    return f"{snake}_" if keyword.iskeyword(snake) else snake


def parts_of(mesh):
    named = {name: getattr(mesh, python_name(name)) for name in ("context", "deadLetters", "config", "tokens")}
    return {"mesh": mesh, "board": mesh.board("b"), "batch": mesh.batch("b"), **named}


@pytest.mark.parametrize("facade", [Mesh, AsyncMesh])
def test_python_has_every_member_of_the_typescript_mesh_and_of_its_parts(facade, typescript):
    ours, theirs = parts_of(facade()), typescript("members")
    assert {"call", "gather", "deadLetters"} < set(theirs["mesh"])
    assert "retryFailed" in theirs["batch"]
    lacking = [f"{part}.{name}" for part in theirs for name in theirs[part] if python_name(name) not in dir(ours[part])]
    assert lacking == []


def test_both_facades_take_the_same_arguments():
    def arguments_of(part):
        methods = inspect.getmembers(type(part), inspect.isfunction)
        return {
            name: [(it.name, it.kind, it.default) for it in inspect.signature(method).parameters.values()]
            for name, method in methods
            if not name.startswith("_")
        }

    for blocking, awaited in zip(parts_of(Mesh()).values(), parts_of(AsyncMesh()).values(), strict=True):
        assert arguments_of(blocking) == arguments_of(awaited)
