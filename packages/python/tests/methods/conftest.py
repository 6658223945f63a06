import uuid
from pathlib import Path

import pytest
from meshes import node

from reach_mesh import Mesh


@pytest.fixture(scope="session")
def peer_mesh(url):
    name = f"peer-{uuid.uuid4().hex[:12]}"
    with (
        node(Path(__file__).with_name("peer.mjs"), REACH_URL=url, REACH_NAMESPACE=name),
        Mesh(url, namespace=name) as mesh,
    ):
        yield mesh


@pytest.fixture
def typescript(peer_mesh, namespace):
    """Has the TypeScript SDK do one of peer.mjs's jobs, by default in the test's namespace."""
    return lambda job, **input: peer_mesh.call(job, {"namespace": namespace, **input}, max_attempts=1)


@pytest.fixture
def elsewhere(url, namespace):
    """A mesh in a second namespace."""
    with Mesh(url, namespace=f"{namespace}-2") as mesh:
        yield mesh


@pytest.fixture
def admin(secured, namespace):
    with Mesh(secured.url, token=secured.admin_token, tls=secured.tls, namespace=namespace) as mesh:
        yield mesh
