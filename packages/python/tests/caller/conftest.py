import uuid
from pathlib import Path

import pytest
from meshes import node


@pytest.fixture(scope="session")
def namespace(url):
    """These tests share one, in which the agent of agent.mjs serves."""
    name = f"node-{uuid.uuid4().hex[:12]}"
    with node(Path(__file__).with_name("agent.mjs"), REACH_URL=url, REACH_NAMESPACE=name):
        yield name


@pytest.fixture
def unique():
    """For a key or a label that no other test has."""
    return uuid.uuid4().hex
