"""For tests of your own agents: a handler with no mesh, and a throwaway mesh."""

from reach_mesh._testing.answers import NO_ANSWER
from reach_mesh._testing.options import HandlerEvent, RunHandlerOptions
from reach_mesh._testing.run_handler import run_handler, run_handler_async
from reach_mesh._testing.throwaway import TestMesh, start_mesh

__all__ = [
    "NO_ANSWER",
    "HandlerEvent",
    "RunHandlerOptions",
    "TestMesh",
    "run_handler",
    "run_handler_async",
    "start_mesh",
]
