"""What the tests of agents have in common."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from meshes import eventually

from reach_mesh import ReachError

PATIENCE = 60
"""For a wait that ends at once unless the test fails."""


def failure_of(call, *args, **options):
    with pytest.raises(ReachError) as caught:
        call(*args, **options)
    return caught.value


def outcomes(handle):
    return [attempt.outcome for attempt in handle.get().attempts]


def until_state(handle, state):
    eventually(lambda: handle.get().state == state)


@contextmanager
def holder(url, namespace, how):
    """Runs holding_agent.py. `until(word)` gives the rest of its next line that begins so."""
    here = Path(__file__).parent
    variables = {"REACH_URL": url, "REACH_NAMESPACE": namespace, "PYTHONPATH": str(here.parents[1] / "src")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [sys.executable, "-u", here / "holding_agent.py", how]
    with subprocess.Popen(command, env=os.environ | variables, text=True, bufsize=1, **pipes) as process:
        heard = []

        def until(word):
            for line in process.stdout:
                heard.append(line)
                if line.startswith(word):
                    return line.removeprefix(word).strip()
            raise AssertionError(f"the agent ended without saying {word!r}:\n{''.join(heard)}")

        try:
            process.until = until
            process.id = until("ready")
            yield process
        finally:
            process.kill()
