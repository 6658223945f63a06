"""What docs/frameworks.md promises of every adapter."""

import gc
import json
import threading
import time

import pytest
from agents import AGENTS
from meshes import eventually
from opentelemetry import context, trace
from scripted_model import calls, refusal, results_in, then_report

from reach_mesh import Budget, ReachError, autogen
from reach_mesh.testing import run_handler

ASK = {"prompt": "Where is order 7?"}


@pytest.fixture(params=AGENTS, ids=lambda it: it[1].__name__)
def serve(request, mesh, shop):
    """Serves "support" with one slot by default, so a loop that has not stopped holds up the next task."""
    adapter, make = request.param

    def serve(concurrency=1, **options):
        capability = adapter.as_capability(make(mesh.tools(only="order.*")), **options)
        capabilities = {"support": capability, "plain": lambda input, task: task.call("order.wait", input)}
        mesh.serve("support", concurrency=concurrency, capabilities=capabilities)

    return serve


def test_tokens_usage_context_and_children_pass_through(serve, mesh, model, shop):
    serve(cost=lambda usage: usage.input_tokens + usage.output_tokens / 2)
    model.script = then_report(("get", {"id": 7, "config": "x"}), ("invoice", {"input": 7}))
    entry = mesh.context.write(type="task_goal", content="Keep {Ann} happy")
    handle = mesh.submit("support", ASK, context=entry.id)
    text = '{"id":7,"config":"x","state":"sent"} | {"pdf":{"name":"7.pdf","mediaType":"a/b","size":4}}'
    assert handle.result() == {"text": text}

    events = list(handle.watch())
    deltas = [event.data for event in events if event.type == "delta"]
    assert (len(deltas), "".join(deltas)) == (2, text)
    assert [event.data for event in events if event.type == "progress"][-1] == {"round": 2}
    info = handle.get()
    assert (info.usage.input_tokens, info.usage.output_tokens, info.usage.cost) == (20, 6, 23)

    [child] = shop.seen
    assert (mesh.task(child.id).get().parent_id, child.context.id) == (handle.id, entry.id)
    first = model.requests[0]
    [asked] = [message["content"] for message in first["messages"] if message["role"] == "user"]
    assert "Keep {Ann} happy" in asked
    assert ASK["prompt"] in asked
    offered = next(tool["function"] for tool in first["tools"] if "get" in tool["function"]["name"])
    assert (offered["description"], offered["parameters"]["properties"]["id"]) == (
        "Finds an order.",
        {"type": "integer"},
    )


@pytest.mark.parametrize(("adapter", "make"), AGENTS, ids=[make.__name__ for _, make in AGENTS])
def test_the_current_span_passes_through(adapter, make, mesh, model, shop):
    """This mesh exports nothing, so each handler gets the very span that its task was sent from."""
    agent, seen = make(mesh.tools(only="order.*")), []

    def look(_=None):
        seen.append(trace.get_current_span().get_span_context().span_id)
        return 0

    def make_in_a_span():
        look()
        inner = trace.NonRecordingSpan(trace.SpanContext(7, 2, False, trace.TraceFlags(1)))
        context.attach(trace.set_span_in_context(inner))
        return agent() if adapter is autogen else agent

    mesh.serve("support", capabilities={"support": adapter.as_capability(make_in_a_span, cost=look)})
    model.script = then_report(("get", {"id": 7}))
    mesh.call("support", ASK, trace_context={"traceparent": f"00-{7:032x}-{1:016x}-01"})
    assert seen == [1, 2, 2]
    assert [child.trace_context for child in shop.seen] == [{"traceparent": f"00-{7:032x}-{2:016x}-01"}]


def test_a_failure_reaches_the_model_in_words(serve, mesh, model):
    serve()
    model.script = then_report(("get", {"id": "seven"}), ("refund", {"id": 7}))
    misfit, refused = mesh.call("support", ASK)["text"].split(" | ")
    assert "must be integer" in misfit
    assert misfit.endswith("Correct the arguments, and call it again.")
    assert refused == 'The call failed (TOO_OLD): it is too old. Details: {"days":90}. The same call will fail again.'


def test_max_rounds_ends_a_loop_for_good(serve, mesh, model):
    serve(max_rounds=3)
    model.script = lambda request: calls(("get", {"id": len(model.requests)}))
    with pytest.raises(ReachError, match="has not finished after 3 calls of its model") as failure:
        mesh.call("support", ASK)
    assert (failure.value.code, failure.value.details, len(model.requests)) == ("MAX_ROUNDS", {"maxRounds": 3}, 3)


def test_a_spent_budget_ends_the_loop(serve, mesh, model, shop):
    serve()
    model.script = lambda request: calls(("get", {"id": len(model.requests)}))
    with pytest.raises(ReachError) as failure:
        mesh.call("support", ASK, budget=Budget(tokens=20))
    assert (failure.value.cause.reason, len(model.requests), len(shop.seen)) == ("BUDGET_EXCEEDED", 2, 1)


def test_a_cancel_during_a_tool_stops_the_loop_and_the_child(serve, mesh, model, shop):
    serve()
    model.script = lambda request: calls(("wait", {"id": 7})) if ASK["prompt"] in json.dumps(request) else "Hello"
    handle = mesh.submit("support", ASK)
    assert shop.waiting.wait(60)
    handle.cancel()
    eventually(lambda: shop.seen[0].canceled)
    assert mesh.call("support", {"prompt": "Hi"}) == {"text": "Hello"}
    assert len(model.requests) == 2


def test_a_cancel_stops_a_model_in_mid_sentence(serve, mesh, model):
    serve()
    hung_up = threading.Event()

    def endless(request):
        try:
            while True:
                yield "and "
                time.sleep(0.01)
        finally:
            hung_up.set()

    model.script = endless
    handle = mesh.submit("support", ASK)
    next(event for event in handle.watch() if event.type == "delta")
    model.script = lambda request: "Hello"
    handle.cancel()
    assert mesh.call("support", {"prompt": "Hi"}) == {"text": "Hello"}
    # CrewAI leaves the connection to the collector.
    eventually(lambda: (gc.collect(), hung_up.wait(0.2))[1])


def test_a_slow_tool_frees_the_slot_and_does_not_restart_the_loop(serve, mesh, model, shop):
    serve()
    model.script = then_report(("wait", {"id": 7}))
    handle = mesh.submit("support", ASK)
    assert shop.waiting.wait(60)
    # It begins to wait later, so once it is parked the other would have been.
    plain = mesh.submit("plain", {"id": 8})
    eventually(lambda: plain.get().state == "waiting")
    shop.release.set()
    assert (handle.result(), len(model.requests)) == ({"text": "done"}, 2)


def test_two_tasks_at_once_share_nothing(serve, mesh, model, shop):
    serve(concurrency=2)
    both = threading.Barrier(2)

    def script(request):
        both.wait(60)
        [id] = [id for id in (1, 2) if f"number {id}" in json.dumps(request["messages"])]
        return results_in(request)[0] if results_in(request) else calls(("get", {"id": id}))

    model.script = script
    handles = {id: mesh.submit("support", {"prompt": f"number {id}"}) for id in (1, 2)}
    for id, handle in handles.items():
        text = f'{{"id":{id},"state":"sent"}}'
        assert handle.result() == {"text": text}
        assert "".join(event.data for event in handle.watch() if event.type == "delta") == text
        assert handle.get().usage.input_tokens == 20
    assert {mesh.task(child.id).get().parent_id for child in shop.seen} == {it.id for it in handles.values()}


def test_a_429_spends_no_attempt(serve, mesh, model):
    serve()
    handles = []
    has_waited = lambda: len(eventually(lambda: handles)[0].get().attempts) > 1  # noqa: E731
    model.script = lambda request: "Hello" if has_waited() else refusal(429, retry_after="0.2")
    handles.append(mesh.submit("support", ASK, max_attempts=1))
    assert handles[0].result() == {"text": "Hello"}


def test_a_429_for_an_empty_account_is_a_failure(serve, mesh, model):
    serve()
    model.script = lambda request: refusal(429, "insufficient_quota")
    with pytest.raises(ReachError, match="insufficient_quota"):
        mesh.call("support", ASK, max_attempts=1)


@pytest.mark.parametrize(("adapter", "make"), AGENTS, ids=[make.__name__ for _, make in AGENTS])
def test_under_run_handler_the_tools_call_stand_ins(adapter, make, mesh, model, shop):
    model.script = then_report(("get", {"id": 7}))
    capability = adapter.as_capability(make(mesh.tools(only="order.*")))
    assert (run_handler(capability, ASK, calls={"order.get": "stood in"}), shop.seen) == ({"text": "stood in"}, [])
