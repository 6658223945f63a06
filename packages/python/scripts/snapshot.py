"""Prints what users can import from a package, one fact on each line, for api/python.txt.

It reads the source and runs none of it, since the adapters import frameworks that need not be installed. A class is
shown with what it inherits, and a name that is not exported is shown if a signature has it.
"""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef

# The wrappers of _facade.py, by how each changes what its function returns.
WRAPPERS = {"blocking": "", "awaitable": "async", "blocking_stream": "Stream", "async_stream": "AsyncStream"}
PROTOCOLS = re.compile(r"__(init|call|len|await|getitem|a?(enter|exit|iter|next))__")


class Definition(NamedTuple):
    name: str
    file: Path
    nodes: tuple[ast.stmt, ...]


def bindings(body: list[ast.stmt]) -> dict[str, list[ast.stmt]]:
    found: dict[str, list[ast.stmt]] = {}
    for node in body:
        names = []
        if isinstance(node, ast.If):
            found |= bindings(node.body)
        elif isinstance(node, ast.ImportFrom):
            names = [alias.asname or alias.name for alias in node.names]
        elif isinstance(node, Function | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = [ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)]
        for name in names:
            found.setdefault(name, []).append(node)
    return found


@cache
def module(file: Path) -> dict[str, list[ast.stmt]]:
    return bindings(ast.parse(file.read_text(encoding="utf-8")).body)


def decorators(node: Function | ast.ClassDef) -> str:
    return " ".join(ast.unparse(one) for one in node.decorator_list)


class Snapshot:
    def __init__(self, package: Path) -> None:
        self.package = package
        self.exports: dict[Definition, list[str]] = {}

    def lines(self) -> Iterator[str]:
        for file in sorted(self.package.glob("*.py")):
            if file.stem.startswith("_") and file.stem != "__init__":
                continue
            path = f"{self.package.name}.{file.stem}".removesuffix(".__init__")
            listed = module(file).get("__all__", [None])[0]
            if not isinstance(listed, ast.Assign):
                sys.exit(f"{file} has no __all__; list its exports, or begin its name with an underscore")
            for name in ast.literal_eval(listed.value):
                definition = self.resolve(file, name)
                if not definition:
                    sys.exit(f"{file} exports {name}, which it does not define")
                self.exports.setdefault(definition, []).append(f"{path} exports {name}")
        blocks: dict[Definition, list[str]] = {}
        while pending := [one for one in self.exports if one not in blocks]:
            blocks |= {one: list(self.describe(one)) for one in pending}
        for one in sorted(blocks, key=lambda one: (one.name.lower(), one.name, one.file)):
            yield from ["", *(self.exports[one] or [f"# {one.name} is not exported"]), *blocks[one]]

    def resolve(self, file: Path, dotted: str) -> Definition | None:
        """`None` for what is not the package's own."""
        name, _, rest = dotted.partition(".")
        nodes = module(file).get(name)
        if not nodes:
            return None
        if not isinstance(source := nodes[0], ast.ImportFrom):
            return Definition(name, file, tuple(nodes))
        original = next(alias.name for alias in source.names if (alias.asname or alias.name) == name)
        place = self.package.parent.joinpath(*(source.module or "").split("."))
        target, wanted = (place / original, rest) if rest else (place, original)
        target = target / "__init__.py" if target.is_dir() else target.with_suffix(".py")
        return self.resolve(target, wanted) if target.exists() and "_wire" not in target.parts else None

    def type(self, file: Path, node: ast.expr | None) -> str:
        """Its text. The names in it are shown too."""
        if node is None:
            return "?"
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node = ast.parse(node.value, mode="eval").body
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and (definition := self.resolve(file, part.id)):
                first = definition.nodes[0]
                if not (isinstance(first, ast.Assign) and isinstance(first.value, ast.Call)):
                    self.exports.setdefault(definition, [])
        return ast.unparse(node).replace("'", '"')

    def describe(self, definition: Definition) -> Iterator[str]:
        name, file, nodes = definition
        first = nodes[0]
        if isinstance(first, ast.ClassDef):
            yield from self.describe_class(definition, first)
        elif isinstance(first, Function):
            prefix = f"{file.stem}." if file.parent == self.package else ""
            yield from self.member(prefix + name, definition, bound=False)
        elif isinstance(first, ast.Assign | ast.AnnAssign):
            value = first.value
            if isinstance(value, ast.Subscript) and ast.unparse(value.value) == "Literal":
                choices = value.slice.elts if isinstance(value.slice, ast.Tuple) else [value.slice]
                texts = (ast.unparse(one) if isinstance(one, ast.Constant) else self.type(file, one) for one in choices)
                yield from sorted(f"{name} can be {text}".replace("'", '"') for text in texts)
            else:
                yield f"{name} = {self.type(file, value)}"

    def lineage(self, file: Path, node: ast.ClassDef) -> Iterator[tuple[Path, ast.ClassDef] | str]:
        """A class and its bases, the nearest first. Those of other packages come as text."""
        yield file, node
        for base in node.bases:
            own = self.resolve(file, ast.unparse(base.value if isinstance(base, ast.Subscript) else base))
            if own and isinstance(own.nodes[0], ast.ClassDef):
                yield from self.lineage(own.file, own.nodes[0])
            else:
                yield ast.unparse(base)

    def describe_class(self, definition: Definition, node: ast.ClassDef) -> Iterator[str]:
        name = definition.name
        lineage = list(self.lineage(definition.file, node))
        outside = sorted({one for one in lineage if isinstance(one, str)})
        yield from (f"{name} extends {base}" for base in outside)
        # Users make the classes of the top module, but for a handler's task. Only the SDK makes the others.
        made_by_users = f"{self.package.name} exports {name}" in self.exports[definition]
        members: dict[str, list[str]] = {}
        fields: dict[str, bool] = {}
        for file, owner in (one for one in lineage if not isinstance(one, str)):
            total = "total=False" not in map(ast.unparse, owner.keywords)
            for member, nodes in bindings(owner.body).items():
                if member in members or (member.startswith("_") and not PROTOCOLS.fullmatch(member)):
                    continue
                lines = self.member(f"{name}.{member}", Definition(member, file, tuple(nodes)), bound=True)
                if member != "__init__" or (made_by_users and not name.endswith("Task")):
                    members[member] = list(lines)
                if isinstance(field := nodes[0], ast.AnnAssign):
                    stated = ast.unparse(field.annotation).partition("[")[0]
                    fields[member] = stated == "Required" or (total and stated != "NotRequired" and not field.value)
        for owner in (one[1] for one in lineage if not isinstance(one, str)):
            for part in ast.walk(owner):
                is_set = isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)
                if is_set and (found := re.fullmatch(r"self\.([a-z]\w*)", ast.unparse(part))):
                    members.setdefault(found[1], [f"{name}.{found[1]}"])
        yield from (line for member in sorted(members) for line in members[member])
        is_record = made_by_users and "dataclass" in decorators(node)
        if is_record or "TypedDict" in outside:
            # A new member that users must give would otherwise look like any other addition.
            yield f"{name} needs {', '.join(sorted(one for one in fields if fields[one])) or 'nothing'}"
        if is_record and "kw_only=True" not in decorators(node):
            yield from (f"{name} takes {field} in place {at}" for at, field in enumerate(fields, 1))

    def member(self, label: str, definition: Definition, *, bound: bool) -> Iterator[str]:
        _, file, nodes = definition
        overloads = [one for one in nodes if isinstance(one, Function) and "overload" in decorators(one)]
        for node in overloads or nodes[:1]:
            if isinstance(node, Function) and "property" in decorators(node):
                yield f"{label}: {self.type(file, node.returns)}"
            elif isinstance(node, Function):
                manner = "async" if isinstance(node, ast.AsyncFunctionDef) else ""
                yield from self.signature(label, file, node, manner, bound=bound)
            elif isinstance(node, ast.AnnAssign):
                yield f"{label}: {self.type(file, node.annotation)}"
            elif isinstance(node, ast.Assign):
                call = node.value
                if isinstance(call, ast.Call) and (wrapper := ast.unparse(call.func)) in WRAPPERS:
                    work = self.resolve(file, ast.unparse(call.args[0]))
                    assert work and isinstance(work.nodes[0], Function), f"{label} wraps no function of the package"
                    yield from self.signature(label, work.file, work.nodes[0], WRAPPERS[wrapper], bound=True)
                else:
                    yield f"{label} = {ast.unparse(call)}"

    def signature(self, label: str, file: Path, node: Function, manner: str, *, bound: bool) -> Iterator[str]:
        """An optional keyword has a line of its own, so that adding one changes no other."""

        def parameter(one: ast.arg, default: ast.expr | None = None) -> str:
            return f"{one.arg}: {self.type(file, one.annotation)}" + (f" = {ast.unparse(default)}" if default else "")

        args = node.args
        positional = [*args.posonlyargs, *args.args]
        defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults]
        listed = [parameter(*pair) for pair in list(zip(positional, defaults, strict=True))[int(bound) :]]
        if len(args.posonlyargs) > int(bound):
            listed.insert(len(args.posonlyargs) - int(bound), "/")
        keywords = list(zip(args.kwonlyargs, args.kw_defaults, strict=True))
        needed = [parameter(one) for one, default in keywords if not default]
        listed += [f"*{parameter(args.vararg)}"] if args.vararg else ["*"] if needed else []
        listed += [*needed, *([f"**{parameter(args.kwarg)}"] if args.kwarg else [])]
        returns = self.type(file, node.returns)
        if manner.endswith("Stream"):
            returns = returns.replace("AsyncGenerator", manner, 1).removesuffix(", None]") + "]"
        yield f"{'async ' if manner == 'async' else ''}{label}({', '.join(listed)}) -> {returns}"
        yield from (f"{label} takes {parameter(one, default)}" for one, default in keywords if default)


if __name__ == "__main__":
    print("\n".join(Snapshot(Path(sys.argv[1])).lines()))
