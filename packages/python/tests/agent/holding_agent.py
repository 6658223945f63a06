"""An agent in a process of its own. Its argument says how the program is built, and a line on stdin frees a handler."""

import asyncio
import ctypes
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time

from reach_mesh import Mesh, MeshAgent

how = sys.argv[1]
agent = MeshAgent("holder", drain_timeout=0.2 if how == "hasty" else 3600, drain_on_sigterm=how != "deaf")
lines = queue.SimpleQueue()


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def read_lines():
    while line := os.read(0, 1):
        lines.put(line)
    os._exit(1)


@agent.capability("hold")
def hold(input, task):
    say("holding", task.id)
    lines.get()
    return "held"


@agent.capability("hold.loop")
async def hold_loop(input, task):
    return hold(input, task)


@agent.capability("nap")
def nap(input, task):
    try:
        task.sleep(3600)
    finally:
        time.sleep(0.05)
        say("unwound", task.cancel_reason.code)


@agent.capability("hold.gil")
def hold_gil(path, task):
    if task.attempt == 1:
        say("blocking")
        # Unlike CDLL, PyDLL keeps the GIL during a call. Opening a named pipe waits for its other end.
        ctypes.PyDLL(None).open(path.encode(), os.O_RDONLY)
    return task.attempt


@agent.capability("fork")
def fork():
    context = multiprocessing.get_context("fork")
    begun = context.Event()
    child = context.Process(target=lambda: (begun.set(), time.sleep(3600)), daemon=True)
    child.start()
    begun.wait()
    child.terminate()
    child.join()
    return child.exitcode


def ready(served):
    say("ready", served.id)


threading.Thread(target=read_lines, daemon=True).start()
# A test runner that was started in the background passes on an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)

if how == "async":
    say("left", asyncio.run(agent.run_async(on_ready=ready)))
elif how == "busy":
    with Mesh() as mesh:
        try:
            ready(mesh.serve(agent))
            time.sleep(3600)
        finally:
            say("cleaned up")
elif how == "listening":
    signal.signal(signal.SIGTERM, lambda *_: say("heard"))
    with Mesh() as mesh:
        served = mesh.serve(agent)
        ready(served)
        say("left", served.wait_closed(), mesh.call("echo", "and called"))
    sys.exit(7)
else:
    say("left", agent.run(on_ready=ready))
