"""Real meshes and Node programs for tests, which never outlive the test run."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CLI = ROOT / "dist/cli.js"

# The end of a pipe is seen however pytest ends.
_DIE_WITH_PARENT = 'data:text/javascript,if((await import("node:worker_threads")).isMainThread)process.stdin.on("end",()=>process.kill(process.pid)).resume().unref()'  # noqa: E501


@contextmanager
def node(*args, **variables):
    """Runs a Node program that prints a `ready` line. The process's `settings` are that line's NAME=value pairs."""
    command = ["node", "--import", _DIE_WITH_PARENT, *map(str, args)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | variables, text=True, **pipes) as process:
        try:
            ready = next((line for line in process.stdout if line.startswith("ready")), None)
            assert ready, f'{args} ended before it was ready; has "npm run build" been run?'
            process.settings = dict(re.findall(r"(REACH_\w+)=(\S+)", ready))
            yield process
        finally:
            process.kill()


@contextmanager
def dev_mesh(**variables):
    """An embedded mesh, such as `dev_mesh(REACH_LEASE_MS="2000")`. It gives its address, and costs seconds of CPU."""
    # Optimizing the WebAssembly of its Postgres would cost more than it saves in so short a life.
    with node("--liftoff-only", CLI, "dev", "--ephemeral", "--port", "0", **variables) as process:
        yield process.settings["REACH_URL"]


def eventually(read, timeout=30):
    """The first true value that `read` gives."""
    deadline = time.monotonic() + timeout
    while not (value := read()):
        assert time.monotonic() < deadline, f"it was still {value!r} after {timeout} s"
        time.sleep(0.02)
    return value
