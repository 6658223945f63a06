"""A whole mesh for one test, as a `reach dev` process of its own."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO
from urllib.parse import quote as percent_encoded

from typing_extensions import Self, Unpack

from reach_mesh._connection.settings import ConnectOptions
from reach_mesh._mesh import AsyncMesh, Mesh
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._values import options as rules
from reach_mesh._values.time import Duration, seconds_of

_STOP_AT_END_OF_STDIN = (
    'if ((await import("node:worker_threads")).isMainThread)'
    ' process.stdin.on("end", () => process.kill(process.pid)).resume().unref?.()'
)
"""The pipe ends however the tests do, even by SIGKILL, and whatever wrapper stands between them and Node."""
_STOP_SECONDS = 20
_MAX_SHOWN = 2000

_RULES: rules.Rules = {
    "env": rules.rule(
        "a dict of strings",
        lambda env: isinstance(env, Mapping) and all(isinstance(one, str) for pair in env.items() for one in pair),
    ),
    "command": rules.rule('a list, such as ["npx", "reach"]', lambda words: rules.is_list(words) and len(words) > 0),
    "timeout": rules.duration(0.001),
}


class TestMesh:
    """What `start_mesh` gives. Leaving its `with` closes it."""

    __module__ = "reach_mesh.testing"
    __test__ = False  # By its name, pytest would collect it.

    def __init__(self, process: "subprocess.Popen[bytes]", addresses: Mapping[str, str], token: str | None) -> None:
        self.url = addresses["REACH_URL"]
        """Its `host:port`, for the `REACH_URL` of another process."""
        self.gateway_url = addresses["REACH_GATEWAY_URL"]
        """Where its gateway takes HTTP, MCP and A2A."""
        self._process = process
        self._token = token
        self._connections: list[Mesh] = []
        self._closed = False

    def connect(self, **options: Unpack[ConnectOptions]) -> Mesh:
        """By default it shows the admin token, if there is one."""
        mesh = Mesh(self.url, **self._with_defaults(options))
        self._connections.append(mesh)
        return mesh.connect()

    async def connect_async(self, **options: Unpack[ConnectOptions]) -> AsyncMesh:
        mesh = AsyncMesh(self.url, **self._with_defaults(options))
        self._connections.append(Mesh._over(mesh._core))
        return await mesh.connect()

    def close(self) -> None:
        """Closes the connections that it made, cutting their handlers short, and then the mesh."""
        self._closed = True
        try:
            while self._connections:
                self._connections.pop().close(timeout=0)
        finally:
            _stop(self._process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with_defaults(self, options: ConnectOptions) -> ConnectOptions:
        if self._closed:
            raise ReachError("UNAVAILABLE", "this mesh is closed; start another", retryable=False)
        return {"token": self._token, "tls": False, **options}


def start_mesh(
    *,
    env: Mapping[str, str] | None = None,
    command: Sequence[str | os.PathLike[str]] | None = None,
    timeout: Duration = 60,
) -> TestMesh:
    """Starts a whole mesh on free ports. It keeps nothing, and logs only if `REACH_LOG_LEVEL` is set.

    `env` has its settings, such as `REACH_BACKOFF_MS`: this process's own are not used. `command` is how to run
    `reach`, by default from the nearest `node_modules`, or else from the `PATH`.
    """
    rules.check_options("start_mesh", {"env": env, "command": command, "timeout": timeout}, _RULES)
    words = [os.fspath(word) for word in command or [_find_reach()]]
    variables = _variables(env or {})
    with tempfile.TemporaryFile() as complaints:
        try:
            process = subprocess.Popen(
                [*words, "dev", "--ephemeral", "--port", "0"],
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints if variables["REACH_LOG_LEVEL"] == "silent" else None,
            )
        except OSError as error:
            raise invalid(f"start_mesh cannot run {words[0]} ({error.strerror}); give it another command") from None
        try:
            addresses = _await_ready(process, complaints, seconds_of(timeout))
        except BaseException:
            process.kill()
            _stop(process)
            raise
    return TestMesh(process, addresses, variables.get("REACH_ADMIN_TOKEN", "").split(",")[0].strip() or None)


def _find_reach() -> str:
    here = Path.cwd()
    folders = [str(folder / "node_modules" / ".bin") for folder in (here, *here.parents)]
    found = shutil.which("reach", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if found:
        return found
    raise ReachError(
        "NOT_FOUND",
        'start_mesh needs the "reach" command, which is neither in a node_modules above this folder nor on the PATH; '
        'install Node and the npm package "agent-reach", or pass command=["node", "PATH/TO/dist/cli.js"]',
    )


def _variables(given: Mapping[str, str]) -> dict[str, str]:
    # Limits and secrets that are set for some real mesh must not change a test.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("REACH_")}
    variables |= {"REACH_LOG_LEVEL": os.environ.get("REACH_LOG_LEVEL") or "silent", **given}
    preload = f"--import=data:text/javascript,{percent_encoded(_STOP_AT_END_OF_STDIN)}"
    return variables | {"NODE_OPTIONS": f"{variables.get('NODE_OPTIONS', '')} {preload}"}


def _await_ready(process: "subprocess.Popen[bytes]", complaints: IO[bytes], seconds: float) -> dict[str, str]:
    addresses: dict[str, str] = {}
    answered = threading.Event()

    def read() -> None:
        assert process.stdout
        with process.stdout as lines:
            for line in lines:
                if line.startswith(b"ready "):
                    addresses.update(re.findall(r"(\w+)=(\S+)", line.decode()))
                    answered.set()
        answered.set()

    threading.Thread(target=read, name="reach-mesh-testing", daemon=True).start()
    fault = "ended before it was ready" if answered.wait(seconds) else f"was not ready within {seconds:g} s"
    if addresses:
        return addresses
    complaints.seek(0)
    said = complaints.read().decode(errors="replace").strip()[-_MAX_SHOWN:]
    raise ReachError("UNAVAILABLE", f'"reach dev" {fault}{said and ": "}{said}', retryable=False)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
