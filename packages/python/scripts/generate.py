"""Writes reach_mesh/_wire from the protos or, with --check, fails if it is out of date."""

import re
import subprocess
import sys
from pathlib import Path

from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

ROOT = Path(__file__).resolve().parents[3]
WIRE = ROOT / "packages/python/src/reach_mesh/_wire"
HEADER = '# Generated from proto/ by "npm run generate:python". Do not edit.\n'


def moved(path: str) -> str:
    """Generators name a module after its proto's path, and these belong inside the package."""
    return path if path.startswith("google/protobuf/") else f"reach_mesh/_wire/{Path(path).name}"


def module_of(path: str) -> str:
    return f"{Path(path).stem}_pb2"


def read_protos() -> list[FileDescriptorProto]:
    build = [str(ROOT / "node_modules/.bin/buf"), "build", "--as-file-descriptor-set", "--exclude-source-info"]
    image = subprocess.run([*build, "-o", "-"], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    files = [file for file in FileDescriptorSet.FromString(image).file if file.package != "grpc.health.v1"]
    for file in files:
        file.name = moved(file.name)
        file.dependency[:] = [moved(path) for path in file.dependency]
    if len({file.name for file in files}) < len(files):
        sys.exit("two protos have the same file name, and would be one Python module; rename one")
    return files


def code_of(file: FileDescriptorProto) -> str:
    imports = [f"from . import {module_of(path)}\n" for path in file.dependency if path.startswith("reach_mesh/")]
    return f"{HEADER}{''.join(imports)}from .pool import load\n\nload(globals(), {file.SerializeToString()!r})\n"


def service_types_of(file: FileDescriptorProto) -> str:
    """Each RPC's request and response are in the file of its service."""
    lines = ["", "from .pool import Method as _Method"] if file.service else []
    for service in file.service:
        lines += ["", f"class {service.name}:"]
        for method in service.method:
            name = re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
            request, response = (full.rpartition(".")[2] for full in (method.input_type, method.output_type))
            lines.append(f"    {name}: _Method[{request}, {response}]")
    return "".join(f"{line}\n" for line in lines)


def generate() -> dict[str, str]:
    files = read_protos()
    own = [file for file in files if file.name.startswith("reach_mesh/")]
    request = CodeGeneratorRequest(file_to_generate=[file.name for file in own], proto_file=files, parameter="quiet")
    plugin = Path(sys.executable).with_name("protoc-gen-mypy")
    answer = subprocess.run([plugin], input=request.SerializeToString(), check=True, stdout=subprocess.PIPE).stdout
    types = {Path(file.name).stem: file.content for file in CodeGeneratorResponse.FromString(answer).file}
    generated = {}
    for file in own:
        module = module_of(file.name)
        generated[f"{module}.py"] = code_of(file)
        generated[f"{module}.pyi"] = HEADER + types[module] + service_types_of(file)
    return generated


def main() -> None:
    fresh = generate()
    found = {path.name: path.read_text("utf-8") for path in WIRE.glob("*_pb2.py*")}
    stale = sorted(name for name in fresh.keys() | found.keys() if fresh.get(name) != found.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f'{", ".join(stale)} do not match proto/; run "npm run generate:python" and commit the result')
    for name in stale:
        if name in fresh:
            (WIRE / name).write_text(fresh[name], "utf-8")
        else:
            (WIRE / name).unlink()


if __name__ == "__main__":
    main()
