import atexit
import os
import shutil
import tempfile
import threading
from types import SimpleNamespace

import pytest
from meshes import dev_mesh
from scripted_model import scripted_model

from reach_mesh import File, PermanentError

# Before any framework is imported.
_storage = tempfile.mkdtemp()
atexit.register(shutil.rmtree, _storage, ignore_errors=True)
os.environ.update(
    CREWAI_DISABLE_TELEMETRY="true",
    CREWAI_DISABLE_VERSION_CHECK="true",
    CREWAI_TRACING_ENABLED="false",
    CREWAI_TESTING="true",
    CREWAI_STORAGE_DIR=_storage,
    XDG_DATA_HOME=_storage,
    OTEL_SDK_DISABLED="true",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_API_KEY="scripted",
    NO_PROXY="127.0.0.1",
)

ORDER = {
    "type": "object",
    "properties": {"id": {"type": "integer"}, "config": {"type": "string"}},
    "required": ["id"],
}


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::DeprecationWarning:crewai")


@pytest.fixture(scope="session")
def url():
    """A mesh that parks a waiting handler soon."""
    with dev_mesh(REACH_PARK_AFTER_MS="300") as address:
        yield address


@pytest.fixture(autouse=True)
def model(monkeypatch):
    with scripted_model() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        yield model


@pytest.fixture
def shop(mesh):
    """Capabilities for a model to call. `seen` has the task of each call, and `order.wait` waits for `release`."""
    shop = SimpleNamespace(seen=[], waiting=threading.Event(), release=threading.Event())

    def get(input, task):
        shop.seen.append(task)
        return {**input, "state": "sent"}

    def refund():
        raise PermanentError("it is too old", code="TOO_OLD", details={"days": 90})

    def wait(input, task):
        shop.seen.append(task)
        shop.waiting.set()
        while not (shop.release.wait(0.02) or task.canceled):
            pass
        return "done"

    capabilities = {
        "order.get": {"description": "Finds an order.", "input": ORDER, "handler": get},
        "order.refund": {"input": ORDER, "handler": refund},
        "order.wait": {"input": ORDER, "handler": wait},
        "order.invoice": {"input": int, "handler": lambda input: {"pdf": File(b"%PDF", f"{input}.pdf", "a/b")}},
        "order.note": lambda input: input,
    }
    mesh.serve("shop", capabilities=capabilities)
    yield shop
    shop.release.set()
