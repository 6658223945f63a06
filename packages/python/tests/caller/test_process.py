"""What a whole program sees."""

import signal
import subprocess
import sys

import pytest
from meshes import ROOT


@pytest.fixture
def start(url, namespace, monkeypatch):
    monkeypatch.setenv("REACH_URL", url)
    monkeypatch.setenv("REACH_NAMESPACE", namespace)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "packages/python/src"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return lambda source: subprocess.Popen([sys.executable, "-u", "-W", "error", "-c", source], text=True, **pipes)


def test_a_program_that_closes_nothing_exits_in_silence_and_loads_no_more_than_it_needs(start):
    program = start("""
import sys
from google.protobuf import descriptor_pool
from reach_mesh import Mesh

mesh = Mesh()
events = mesh.submit("hang", delay=3600).watch()
print(mesh.call("echo", 1), next(events).data.state, {"pydantic", "jsonschema"} & set(sys.modules))
for name in "google.rpc.Status", "agentreach.task.v1.Task":
    try:
        print(descriptor_pool.Default().FindMessageTypeByName(name))
    except KeyError:
        pass
""")
    assert (*program.communicate(), program.returncode) == ("1 waiting set()\n", "", 0)


@pytest.mark.parametrize(
    "call", ["Mesh().call('hang', on_stored=print)", "asyncio.run(AsyncMesh().call('hang', on_stored=print))"]
)
def test_ctrl_c_cancels_the_task_of_a_call(start, mesh, call):
    # A shell has the jobs that it starts in the background ignore SIGINT.
    heed = "import asyncio, signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = start(f"{heed}; from reach_mesh import *; {call}")
    id = program.stdout.readline().strip()
    program.send_signal(signal.SIGINT)
    assert program.communicate()[1].endswith("KeyboardInterrupt\n")
    assert mesh.task(id).get().state == "canceled"


def test_children_that_are_forked_beside_a_connection_do_not_crash(start, monkeypatch):
    monkeypatch.delenv("GRPC_ENABLE_FORK_SUPPORT", raising=False)
    program = start("""
import os, time, warnings
import grpc
from reach_mesh import Mesh

warnings.simplefilter("ignore", DeprecationWarning)
mesh, statuses = Mesh(), set()
for n in range(30):
    mesh.call("echo", n)
    if os.fork() == 0:
        time.sleep(0.01)
        os._exit(0)
    statuses.add(os.wait()[1])
print(statuses)
""")
    assert program.communicate() == ("{0}\n", "")


def test_a_mesh_can_be_made_before_a_fork_but_not_connected(start):
    program = start("""
import os, sys, warnings
from reach_mesh import Mesh, ReachError

warnings.simplefilter("ignore", DeprecationWarning)
mesh = Mesh()
for n in range(2):
    if os.fork() == 0:
        try:
            print(mesh.call("echo", "child"))
        except ReachError as error:
            print(error)
        mesh.close()
        sys.exit() if n == 0 else os._exit(0)
    print(os.wait()[1], mesh.call("echo", "parent"))
""")
    first, after_first, second, after_second = program.communicate()[0].splitlines()
    assert (first, after_first, after_second) == ("child", "0 parent", "0 parent")
    assert second.startswith("this process was forked from one that had connected")
