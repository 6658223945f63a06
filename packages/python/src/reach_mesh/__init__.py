"""The Python SDK of Agent-Reach. These are the names that programs make or catch; `reach_mesh.types` has the rest."""

from reach_mesh._agent.failure import PermanentError, RetryAfterError
from reach_mesh._agent.mesh_agent import MeshAgent
from reach_mesh._agent.task import AsyncTask, Task
from reach_mesh._connection.tls import TlsOptions
from reach_mesh._mesh import AsyncMesh, Mesh
from reach_mesh._protocol.errors import ReachError
from reach_mesh._values.budget import Budget
from reach_mesh._values.file import File

__all__ = [
    "AsyncMesh",
    "AsyncTask",
    "Budget",
    "File",
    "Mesh",
    "MeshAgent",
    "PermanentError",
    "ReachError",
    "RetryAfterError",
    "Task",
    "TlsOptions",
]
