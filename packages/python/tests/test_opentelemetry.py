"""A program's own spans, from OpenTelemetry's SDK, and a real mesh's, from its OTLP export, make one tree."""

import asyncio
import os
import subprocess
import sys
import threading
from contextvars import Context
from queue import SimpleQueue

import pytest
from meshes import ROOT, eventually
from opentelemetry import context, trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from reach_mesh import AsyncMesh, Mesh, ReachError
from reach_mesh.testing import run_handler

own_spans = InMemorySpanExporter()
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(own_spans))
span = provider.get_tracer("test").start_as_current_span

LEAF = ["task leaf", "invoke_agent worker"]
PARENT = ["task parent", "invoke_agent worker"]


def here():
    """The id of the current span, if there is one."""
    current = trace.get_current_span().get_span_context()
    return f"{current.span_id:016x}" if current.is_valid else None


def headers_of(opened):
    it = opened.get_span_context()
    return {"traceparent": f"00-{it.trace_id:032x}-{it.span_id:016x}-01"}


@pytest.fixture
def path(collector):
    """The names of the spans from a root down to the one with this id, once all have been exported."""
    if not collector:
        pytest.skip("the mesh of REACH_TEST_URL does not export to this test")

    def find(id):
        for own in own_spans.get_finished_spans():
            if f"{own.context.span_id:016x}" == id:
                return own.name, own.parent and f"{own.parent.span_id:016x}"
        return (it := collector.spans.get(id)) and (it["name"], it.get("parentSpanId"))

    def path(id):
        name, parent = eventually(lambda: find(id))
        return [*(path(parent) if parent else []), name]

    return path


@pytest.fixture
def serve(mesh):
    """Beside "leaf", which gives the span that its handler finds current."""
    return lambda **capabilities: mesh.serve("worker", capabilities={"leaf": here, **capabilities})


def test_the_current_span_goes_with_each_way_to_start_a_task(mesh, serve, path):
    serve()

    def items():
        for name in ("first", "second"):
            with span(name):
                yield {"capability": "leaf"}

    with span("caller") as caller:
        called, handle, events = mesh.call("leaf"), mesh.submit("leaf"), mesh.stream("leaf")
        gathered, by_reference = mesh.gather("leaf").replies[0].output, mesh.call("leaf", b"bytes")
        many = mesh.submit_many(items())
    # A stream starts with its loop, and still belongs to the span in which it was asked for.
    with span("reader"):
        streamed = list(events)[-1].data.output
    for id in (called, handle.result(), streamed, gathered, by_reference):
        assert path(id) == ["caller", *LEAF]
    assert [path(it.result()) for it in many] == [["caller", "first", *LEAF], ["caller", "second", *LEAF]]
    assert handle.get().trace_id == f"{caller.get_span_context().trace_id:032x}"


async def test_async_branches_each_send_their_own(async_mesh, serve, path):
    serve()

    async def branch(name):
        with span(name):
            handles = [await async_mesh.submit("leaf"), *await async_mesh.submit_many([{"capability": "leaf"}])]
            streamed = [event async for event in async_mesh.stream("leaf")][-1].data.output
            return [await async_mesh.call("leaf"), streamed, *[await it.result() for it in handles]]

    for name, ids in zip("ab", await asyncio.gather(branch("a"), branch("b")), strict=True):
        assert [path(id) for id in ids] == [[name, *LEAF]] * 4


def plain(input, task):
    def in_step():
        with span("in step"):
            return task.call("leaf", 3)

    direct = task.call("leaf", 1)
    with span("inner"):
        return [direct, task.mesh.call("leaf", 2), task.step("pay", in_step)]


async def awaited(input, task):
    async def in_step():
        with span("in step"):
            return await task.call("leaf", 3)

    direct = await task.call("leaf", 1)
    with span("inner"):
        return [direct, await task.mesh.call("leaf", 2), await task.step("pay", in_step)]


@pytest.mark.parametrize("handler", [plain, awaited, lambda input, task: asyncio.to_thread(plain, input, task)])
def test_a_handlers_spans_nest_under_its_attempt_and_its_children_under_those(mesh, serve, path, collector, handler):
    serve(parent=handler)
    with span("caller") as caller:
        direct, inner, in_step = mesh.call("parent")
    assert path(direct) == ["caller", *PARENT, *LEAF]
    assert path(inner) == ["caller", *PARENT, "inner", *LEAF]
    assert path(in_step) == ["caller", *PARENT, "inner", "in step", *LEAF]

    def records():
        mine = headers_of(caller)["traceparent"]
        return [id for id, it in list(collector.spans.items()) if it["name"] == "step pay" and it["traceId"] in mine]

    assert [path(id) for id in eventually(records)] == [["caller", *PARENT, "inner", "step pay"]]


async def test_no_span_leaks_from_the_making_of_an_agent_or_from_an_earlier_attempt(url, namespace, path):
    def leaky(input, task):
        found = here(), threading.get_ident()
        context.attach(trace.set_span_in_context(provider.get_tracer("test").start_span("never left")))
        if input and task.attempt == 1:
            raise ValueError(found[0])
        return found

    async def leaky_on_loop(input, task):
        return leaky(input, task)

    with span("setup") as setup:
        mesh, async_mesh = Mesh(url, namespace=namespace).connect(), await AsyncMesh(url, namespace=namespace).connect()
        mesh.serve("worker", concurrency=1, capabilities={"thread": leaky, "shared-loop": leaky_on_loop})
        await async_mesh.serve("worker-2", capabilities={"own-loop": leaky_on_loop})
    async with async_mesh:
        with mesh:
            for capability in ("thread", "shared-loop", "own-loop"):
                with span("caller"):
                    retried = await async_mesh.submit(capability, True, backoff=0)
                second, _ = await retried.result()
                first = (await retried.get()).attempts[0].error.message
                assert first[-16:] != second
                assert path(first[-16:]) == path(second)
                assert path(second)[:2] == ["caller", f"task {capability}"]

                # The mesh has not sampled these, and says so with a span that is nobody's.
                handles = [await async_mesh.submit(capability) for _ in range(5)]
                found = [await handle.result() for handle in handles]
                assert {id for id, _ in found} == {"0000000000000001"}
                assert len({thread for _, thread in found}) < len(found)
                assert (await handles[0].get()).trace_id not in headers_of(setup)["traceparent"]


@pytest.mark.parametrize("kind", ["plain", "async"])
async def test_a_subscriber_runs_in_the_span_of_its_notice(mesh, async_mesh, serve, path, kind):
    serve(parent=lambda input, task: task.mesh.publish("news").id)
    heard = SimpleQueue()

    def hear(notice):
        current = here()
        with span("subscriber"):
            heard.put((current, notice.trace_context, mesh.call("leaf"), mesh.submit("leaf", detached=True)))

    async def hear_async(notice):
        await asyncio.to_thread(hear, notice)

    with span("setup"):
        mesh.subscribe("news", hear if kind == "plain" else hear_async)
    with span("publisher") as publisher:
        await async_mesh.publish("news")
        current, given, leaf, detached = heard.get(timeout=60)
        assert (current, given["traceparent"][:-3]) == (here(), headers_of(publisher)["traceparent"][:-3])
        assert detached.get().trace_id not in given["traceparent"]
        mesh.call("parent")
    assert path(leaf) == ["publisher", "subscriber", *LEAF]
    assert path(heard.get(timeout=60)[2]) == ["publisher", *PARENT, "subscriber", *LEAF]
    mesh.publish("news")
    assert heard.get(timeout=60)[:2] == (None, None)


def test_a_tool_is_called_in_its_handlers_span_wherever_a_framework_runs_it(mesh, serve, path):
    lent = SimpleQueue()

    def parent(input, task):
        with span("listing"):
            [tool] = task.mesh.tools(only="leaf")
        with span("tool") as own:

            def with_the_span_alone():
                with trace.use_span(own):
                    return tool.call({"n": 3})

            ids = [tool.call({"n": 1}), Context().run(tool.call, {"n": 2}), Context().run(with_the_span_alone)]
        lent.put(tool)
        return [*ids, task.call("borrower")]

    serve(parent=parent, borrower=lambda: lent.get().call({"n": 4}))
    with span("caller"):
        ids = mesh.call("parent")
    assert [path(id) for id in ids] == [["caller", *PARENT, it, *LEAF] for it in ("tool", "listing", "tool", "listing")]


def test_a_span_can_be_given_and_read_as_headers(mesh, serve, path):
    def both_forms(input, task):
        return task.trace_context, trace.get_current_span().get_span_context().trace_state.to_header()

    serve(read=both_forms)
    heard = SimpleQueue()
    mesh.subscribe("news", heard.put)
    with span("given") as given:
        headers = headers_of(given)
    with span("current") as current:
        assert path(mesh.call("leaf", trace_context=headers)) == ["given", *LEAF]
        assert path(mesh.gather("leaf", trace_context=headers).replies[0].output) == ["given", *LEAF]
        mesh.publish("news", trace_context=headers)
        assert heard.get(timeout=60).trace_context == headers

        # As many whole members as fit in 512 characters.
        members = [f"vendor{n}={'x' * 100}" for n in range(9)]
        read, state = mesh.call("read", trace_context={**headers, "tracestate": ",".join(members)})
        assert read["tracestate"] == state == ",".join(members[:4])
        assert path(read["traceparent"][36:52]) == ["given", "task read", "invoke_agent worker"]

        for none in ({}, {"traceparent": "00-nonsense"}, {"traceparent": "\ud83d"}, {"traceparent": "0" * 10_000_000}):
            assert mesh.submit("leaf", trace_context=none).get().trace_id not in headers_of(current)["traceparent"]
    for wrong in (headers["traceparent"], {"traceParent": headers["traceparent"]}):
        with pytest.raises(ReachError, match='must be a dict of "traceparent"'):
            mesh.call("leaf", trace_context=wrong)


def test_a_program_without_opentelemetry_passes_spans_on(mesh, url, namespace, serve, path):
    program = """
import sys
sys.modules["opentelemetry"] = None
from reach_mesh import Mesh

with Mesh() as mesh:
    mesh.subscribe("news", lambda notice: print(mesh.call("leaf")))
    print("ready")
    input()
"""
    serve()
    variables = {"REACH_URL": url, "REACH_NAMESPACE": namespace, "PYTHONPATH": str(ROOT / "packages/python/src")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", program], env=os.environ | variables, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        with span("publisher"):
            mesh.publish("news")
        leaf = process.stdout.readline().strip()
        process.communicate("\n")
    assert path(leaf) == ["publisher", *LEAF]


def test_under_run_handler_a_handler_and_its_stand_ins_run_in_their_callers_spans(path):
    with span("test"):
        ids = run_handler(plain, calls={"leaf": here})
    assert [path(id) for id in ids] == [["test"], ["test", "inner"], ["test", "inner", "in step"]]
