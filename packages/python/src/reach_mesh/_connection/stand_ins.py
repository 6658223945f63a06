"""Under `run_handler`, stand-ins take the place of every mesh that the handler uses, so that a test has no effects."""

import inspect
from typing import TYPE_CHECKING, NoReturn, Protocol

if TYPE_CHECKING:
    from reach_mesh._mesh import AsyncMesh, Mesh
    from reach_mesh._registry.capabilities import CapabilityInfo


class StandIns(Protocol):
    @property
    def mesh(self) -> "Mesh": ...

    @property
    def async_mesh(self) -> "AsyncMesh": ...

    def offered(self, only: list[str] | None, except_: list[str]) -> "list[CapabilityInfo]":
        """What `mesh.tools()` offers."""

    def refuse(self, method: str) -> NoReturn:
        """Ends the run, since only a mesh can serve this method."""


def method_called() -> str:
    """The method by which the user's code, on this thread, has entered the SDK."""
    name, frame = "", inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("reach_mesh."):
        name, frame = frame.f_code.co_name, frame.f_back
    return name
