import base64
import json
import queue
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen

import pytest
from meshes import CLI

from reach_mesh import ReachError
from reach_mesh.testing import start_mesh


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = queue.Queue()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_a_throwaway_mesh_is_whole_and_has_only_the_settings_given(receiver, tmp_path, monkeypatch):
    reach = tmp_path / "node_modules/.bin/reach"
    reach.parent.mkdir(parents=True)
    reach.write_text(f'#!/bin/sh\nnode --liftoff-only "{CLI}" "$@"\n')
    reach.chmod(0o755)
    (tmp_path / "tests").mkdir()
    monkeypatch.chdir(tmp_path / "tests")
    monkeypatch.setenv("REACH_LEASE_MS", "of some real mesh")
    host = f"127.0.0.1:{receiver.server_port}"
    env = {
        "REACH_ADMIN_TOKEN": "t" * 32,
        "REACH_WEBHOOK_HOSTS": host,
        "REACH_WEBHOOK_SECRET": f"whsec_{base64.b64encode(bytes(32)).decode()}",
    }

    with start_mesh(env=env) as test:
        test.connect().serve("echo", capabilities={"echo": lambda input: input})
        caller = await test.connect_async()
        assert await caller.call("echo", "hi", webhook=f"http://{host}/") == "hi"
        assert receiver.bodies.get(timeout=60)["data"]["output"] == "hi"
        with urlopen(f"{test.gateway_url}/healthz") as reply:
            assert reply.status == 200

    with pytest.raises(ReachError, match="closed"):
        await caller.call("echo")
    with pytest.raises(ReachError, match="start another"):
        test.connect()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(test.url.rpartition(":")[2])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'needs the "reach" command.*npm package "agent-reach"'),
        ({"command": ["no-such-program"]}, "cannot run no-such-program"),
        ({"command": "npx reach"}, "must be a list"),
        ({"env": {"REACH_BACKOFF_MS": 10}}, "must be a dict of strings"),
        (
            {"command": [sys.executable, "-c", "exit('a bad setting')"]},
            "before it was ready: a bad setting",
        ),
        ({"command": [sys.executable, "-c", "input()"], "timeout": 0.01}, "not ready within 0.01 s"),
    ],
)
def test_a_mesh_that_cannot_start_says_why(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ReachError, match=message):
        start_mesh(**options)
