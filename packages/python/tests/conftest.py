import os
import uuid

import pytest
from meshes import dev_mesh

from reach_mesh import AsyncMesh, Mesh

# To run the tests on a mesh that is there already, such as a cluster's routers.
_GIVEN_URL = os.environ.get("REACH_TEST_URL")
for variable in [name for name in os.environ if name.startswith("REACH_")]:
    del os.environ[variable]


@pytest.fixture(scope="session")
def url():
    """The address of the mesh that all tests share."""
    if _GIVEN_URL:
        yield _GIVEN_URL
        return
    with dev_mesh() as address:
        yield address


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def mesh(url, namespace):
    with Mesh(url, namespace=namespace) as mesh:
        yield mesh


@pytest.fixture
async def async_mesh(url, namespace):
    """In the same namespace as `mesh`."""
    async with AsyncMesh(url, namespace=namespace) as mesh:
        yield mesh
