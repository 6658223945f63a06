import os
import uuid
from types import SimpleNamespace

import pytest
from certificates import make_certificate
from collector import collecting
from meshes import dev_mesh

from reach_mesh import AsyncMesh, Mesh, TlsOptions

# To run the tests on a mesh that is there already, such as a cluster's routers.
_GIVEN_URL = os.environ.get("REACH_TEST_URL")
for variable in [name for name in os.environ if name.startswith(("REACH_", "OTEL_"))]:
    del os.environ[variable]


@pytest.fixture(scope="session")
def collector():
    """It has the spans of the mesh that all tests share, unless that one is given."""
    with collecting() as collector:
        yield None if _GIVEN_URL else collector


@pytest.fixture(scope="session")
def url(collector):
    """The address of the mesh that all tests share."""
    if _GIVEN_URL:
        yield _GIVEN_URL
        return
    with dev_mesh(**collector.variables) as address:
        yield address


@pytest.fixture(scope="session")
def secured(tmp_path_factory):
    """A second mesh, with tokens, mutual TLS and a lease of 3 s: `Mesh(secured.url, token=..., tls=secured.tls)`."""
    folder = tmp_path_factory.mktemp("certificates")
    ca = make_certificate(folder, "ca")
    server = make_certificate(folder, "router", ca, "DNS:router,IP:127.0.0.1")
    client = make_certificate(folder, "client", ca)
    admin_token = uuid.uuid4().hex * 2
    with dev_mesh(
        REACH_ADMIN_TOKEN=admin_token,
        REACH_TLS_CERT=server.cert,
        REACH_TLS_KEY=server.key,
        REACH_TLS_CLIENT_CA=ca.cert,
        REACH_HEARTBEAT_MS="500",
        REACH_LEASE_MS="3000",
        REACH_LEASE_MARGIN_MS="500",
        REACH_RATE_WINDOW_MS="200",
        REACH_TOTALS_FLUSH_MS="100",
        REACH_ALERT_HOLD_MS="400",
    ) as address:
        tls = TlsOptions(ca=ca.cert, cert=client.cert, key=client.key)
        yield SimpleNamespace(url=address, admin_token=admin_token, tls=tls)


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
