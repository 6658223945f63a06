import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from meshes import eventually

from reach_mesh import Mesh
from reach_mesh._agent import vitals
from reach_mesh._wire.agent_pb2 import AttachRequest, AttachResponse
from reach_mesh._wire.router_pb2 import ExchangeRequest, ExchangeResponse
from reach_mesh._wire.stream_pb2 import Welcome


def scripted(service, method, script, request, response):
    handler = grpc.stream_stream_rpc_method_handler(script, request.FromString, response.SerializeToString)
    return grpc.method_handlers_generic_handler(f"agentreach.router.v1.{service}", {method: handler})


def test_an_agent_sends_vitals_and_waits_out_a_rest_until_the_next_frame():
    scripts = [
        [AttachResponse(welcome=Welcome(lease_ms=100), rest_ms=300)],
        [AttachResponse(welcome=Welcome(lease_ms=100), rest_ms=3_600_000), AttachResponse(heartbeat=True)],
        [AttachResponse(welcome=Welcome(), heartbeat=True)],
    ]
    opened, frames = [], []

    def attach(requests, _context):
        opened.append(time.monotonic())
        yield from scripts.pop(0) if len(scripts) > 1 else scripts[0]
        for frame in requests:
            frames.append(frame)
            if frame.drain:
                yield AttachResponse(drained=True)

    def exchange(requests, _context):
        yield ExchangeResponse(welcome=Welcome())
        list(requests)

    services = [
        scripted("AgentService", "Attach", attach, AttachRequest, AttachResponse),
        scripted("RouterService", "Exchange", exchange, ExchangeRequest, ExchangeResponse),
    ]
    server = grpc.server(ThreadPoolExecutor(8), services)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with Mesh(f"127.0.0.1:{port}") as mesh, mesh.serve("worker", capabilities={"work": lambda: None}):
            eventually(lambda: len(opened) >= 3 and any(frame.heartbeat for frame in frames))
    finally:
        server.stop(0)
    assert opened[1] - opened[0] >= 0.4
    assert "rest" in frames[0].hello.features
    assert all(0 < frame.vitals.memory < 1 for frame in frames if frame.heartbeat or frame.HasField("hello"))


def test_vitals_are_shares_of_a_containers_limits(tmp_path, monkeypatch):
    def read(cpu, memory):
        (tmp_path / "cpu.max").write_text(cpu)
        (tmp_path / "memory.max").write_text(memory)
        meter, until = vitals.VitalsMeter(), time.process_time() + 0.06
        while time.process_time() < until:
            pass
        return meter.read()

    monkeypatch.setattr(vitals, "_CGROUP", tmp_path)
    free, tight = read("max 100000\n", "max\n"), read("10 100000\n", "4096\n")
    assert free.cpu > 0
    assert 0 < free.memory < 1
    assert (tight.cpu, tight.memory) == (1, 1)
