import asyncio
import contextvars
import functools
import logging
import sys
import threading
from datetime import timedelta

import pytest
from agent_scenes import PATIENCE, failure_of, outcomes
from meshes import eventually

from reach_mesh import AsyncTask, File, MeshAgent, PermanentError, ReachError, RetryAfterError, Task
from reach_mesh.types import HiddenEntry, Usage


def test_a_mesh_agent_serves_plain_and_async_functions_and_leaves_them_as_they_are(mesh):
    agent = MeshAgent("cleaner")

    @agent.capability("text.clean")
    def clean(input, task):
        return {"text": input["text"].strip(), "blocking": isinstance(task, Task)}

    @agent.capability("text.shout")
    async def shout(input, task):
        return [input.upper(), isinstance(task, AsyncTask)]

    with mesh.serve(agent) as served:
        assert served.healthy
        assert served.wait_closed(0) is None
        assert mesh.call("text.clean", {"text": " hi "}) == {"text": "hi", "blocking": True}
        assert mesh.call("text.shout", "hi", instance=served.id) == ["HI", True]
    assert (served.wait_closed(), served.healthy) == ("closed", False)
    assert clean({"text": " a"}, None)["text"] == "a"


async def test_an_async_mesh_runs_async_handlers_on_its_loop_and_plain_ones_off_it(async_mesh):
    here = threading.get_ident()

    async def on_loop():
        return threading.get_ident() == here

    capabilities = {"async": on_loop, "plain": lambda: threading.get_ident() == here}
    async with await async_mesh.serve("worker", capabilities=capabilities) as served:
        assert [await async_mesh.call("async"), await async_mesh.call("plain")] == [True, False]
    assert await served.wait_closed() == "closed"


def test_any_callable_is_a_handler(mesh):
    async def child(input, task):
        return await task.call("one", input)

    @functools.wraps(child)
    def decorated(*args):
        return child(*args)

    class Chain:
        async def __call__(self, input):
            return f"called {input}"

        def invoke(self, input, config=None):
            return [input, config]

    capabilities = {
        "one": lambda input: input + 1,
        "builtin": max,
        "decorated": decorated,
        "object": Chain(),
        "lambda": lambda input: Chain()(input),
        "method": Chain().invoke,
        "partial": functools.partial(lambda by, input, task: input * by * task.attempt, 3),
    }
    mesh.serve("worker", capabilities=capabilities)
    assert mesh.call("builtin", [1, 2]) == 2
    results = [mesh.call(name, 2) for name in ("decorated", "object", "lambda", "method", "partial")]
    assert results == [3, "called 2", "called 2", [2, None], 6]


def test_json_and_bytes_come_back_with_their_types_and_digits(mesh):
    mesh.serve("worker", capabilities={"echo": lambda input: input, "repr": lambda input: repr(input)})
    values = [
        1,
        1.0,
        0.1,
        None,
        [],
        {},
        2**53 + 1,
        2**64 + 1,
        "翻译\ud800",
        b"\0\xff",
        File(b"x", "a.txt", "text/plain"),
    ]
    assert repr(mesh.call("echo", values)) == mesh.call("repr", values) == repr(values)
    large = "x" * 600_000
    assert mesh.call("echo", large) == large


def test_a_task_says_what_it_is(mesh):
    def describe(input, task):
        names = "id capability attempt request_id trace_id caller labels ordering_key sequence project context canceled"
        return {name: getattr(task, name) for name in names.split()}

    mesh.serve("worker", capabilities={"describe": describe})
    handle = mesh.submit("describe", labels={"order": "1"}, ordering_key="k", project="p")
    told = handle.result()
    assert told.pop("sequence") > 0
    assert told == {
        "id": handle.id,
        "request_id": handle.id,
        "trace_id": handle.get().trace_id,
        "capability": "describe",
        "attempt": 1,
        "caller": "anonymous",
        "labels": {"order": "1"},
        "ordering_key": "k",
        "project": "p",
        "context": None,
        "canceled": False,
    }
    assert [mesh.call("describe")[name] for name in ("ordering_key", "sequence", "project")] == [None] * 3


def test_a_task_has_its_entry_or_only_the_place_of_a_hidden_one_and_hands_it_to_its_children(mesh):
    mesh.context.write({"n": 1.0}, id="goal", type="task_goal")
    mesh.context.write(id="secret", parents=["goal"], visible_to=["nobody"])

    seen = []
    capabilities = {"parent": lambda _, task: task.call("child"), "child": lambda _, task: seen.append(task.context)}
    mesh.serve("worker", capabilities=capabilities)
    mesh.call("parent", context="goal")
    mesh.call("child", context="secret")
    goal, secret = seen
    assert (goal.type, goal.content, goal.author, goal.hidden) == ("task_goal", {"n": 1.0}, "anonymous", False)
    assert secret == HiddenEntry(id="secret", parents=["goal"])
    assert failure_of(mesh.call, "child", context="missing").reason == "NOT_FOUND"


def test_events_come_in_order_as_they_were_when_sent_and_usage_adds_up(mesh):
    def talk(input, task):
        words = []
        for n in range(300):
            words.append(n)
            task.emit(words[-2:])
        task.progress({"done": 1})
        task.usage(input_tokens=2, cost=0.5)
        task.usage(input_tokens=1, output_tokens=4)

    mesh.serve("worker", capabilities={"talk": talk})
    ids = []
    events = [event for event in mesh.stream("talk", on_stored=ids.append) if event.type != "state"]
    assert [event.data for event in events] == [[0], *([n, n + 1] for n in range(299)), {"done": 1}]
    assert events[-1].type == "progress"
    assert mesh.task(ids[0]).get().usage == Usage(3, 4, 0.5)


def test_events_past_a_frame_all_arrive_before_the_result(mesh):
    mesh.serve("worker", capabilities={"talk": lambda _, task: [task.emit(str(n) * 450_000) for n in range(10)]})
    assert [event.data[0] for event in mesh.stream("talk") if event.type == "delta"] == list("0123456789")


def test_it_runs_as_many_at_once_as_its_concurrency_each_in_a_clean_context(mesh):
    together, running, most, left_over = threading.Barrier(40), set(), [], contextvars.ContextVar("left", default=None)

    def meet(input, task):
        running.add(task.id)
        most.append(len(running))
        together.wait(PATIENCE)
        running.remove(task.id)
        return left_over.set(task.id).old_value is contextvars.Token.MISSING

    mesh.serve("worker", concurrency=40, capabilities={"meet": meet})
    assert all(handle.result() for handle in mesh.submit_many([{"capability": "meet"}] * 80))
    assert max(most) == 40


@pytest.mark.parametrize("delivery", ["at_most_once", "exactly_once"])
def test_a_task_that_must_not_start_twice_starts_once_its_accept_is_committed(mesh, delivery):
    mesh.serve("worker", capabilities={"look": lambda _, task: task.mesh.task(task.id).get().state})
    assert mesh.call("look", delivery=delivery) == "running"


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


def raising(error):
    def handler(input, task):
        raise error

    return handler


@pytest.mark.parametrize(
    ("handler", "reason", "attempts", "message"),
    [
        (raising(ValueError("boom")), "HANDLER_FAILED", 2, "boom"),
        (lambda input: {}["text"], "HANDLER_FAILED", 2, "KeyError: 'text'"),
        (lambda: sys.exit(3), "HANDLER_FAILED", 2, "SystemExit: 3"),
        (raising(Unprintable()), "HANDLER_FAILED", 2, "Unprintable"),
        (raising(ValueError("\ud800" + "é" * 9000)), "HANDLER_FAILED", 2, "the limit is 8192"),
        (raising(ReachError("UNAVAILABLE", "away")), "HANDLER_FAILED", 2, "away"),
        (raising(ReachError("NOT_FOUND", "no such entry")), "HANDLER_FAILED", 1, "no such entry"),
        (raising(PermanentError("no", details=object())), "HANDLER_FAILED", 1, "no"),
        (lambda _, task: task.usage(cost=float("nan")), "HANDLER_FAILED", 1, 'option "cost" of task.usage'),
        (lambda _, task: task.emit(b"x"), "HANDLER_FAILED", 1, "the delta holds a file"),
        (lambda _, task: task.call("nobody"), "HANDLER_FAILED", 1, "a child task failed"),
        (lambda _, task: task.emit("x" * 600_000), "TOO_LARGE", 1, "the delta is 600002 bytes"),
        (lambda: [b""] * 1001, "TOO_LARGE", 1, "the output holds 1001"),
        (lambda: {"a": {1}}, "INVALID_OUTPUT", 1, '"/a" is of type set'),
        (lambda: float("inf"), "INVALID_OUTPUT", 1, "is inf"),
    ],
)
def test_when_a_handler_fails(mesh, handler, reason, attempts, message):
    mesh.serve("worker", capabilities={"fail": handler})
    handle = mesh.submit("fail", max_attempts=2, backoff=0.001)
    error = failure_of(handle.result)
    assert (error.reason, len(outcomes(handle))) == (reason, attempts)
    assert message in error.message


def test_a_stack_is_the_handlers_own_and_keeps_its_end(mesh, caplog):
    def deep(input):
        cause = None
        for _ in range(input):
            earlier, cause = cause, OSError("the cause " * 100)
            cause.__cause__ = earlier
        raise RuntimeError("the end") from cause

    async def leave():
        sys.exit(2)

    mesh.serve("worker", capabilities={"deep": deep, "leave": leave})
    with caplog.at_level(logging.DEBUG, "reach_mesh"):
        stack = failure_of(mesh.call, "deep", 1, max_attempts=1).handler_stack
        assert eventually(lambda: caplog.records)[0].exc_info[1].args == ("the end",)
    assert "in deep" in stack
    assert "OSError: the cause" in stack
    assert "_run_blocking" not in stack
    assert failure_of(mesh.call, "deep", 20, max_attempts=1).handler_stack.endswith("RuntimeError: the end")
    assert failure_of(mesh.call, "leave", max_attempts=1).message == "SystemExit: 2"


def test_a_permanent_error_reaches_the_caller_through_a_parent_as_its_cause(mesh):
    refuse = raising(PermanentError("no stock", code="SOLD_OUT", details={"sku": 2**64}))
    mesh.serve("worker", capabilities={"refuse": refuse, "parent": lambda _, task: task.call("refuse")})
    handle = mesh.submit("parent")
    error = failure_of(handle.result)
    assert (error.message, outcomes(handle)) == ("a child task failed: no stock", ["failed"])
    assert (error.cause.code, error.cause.details, error.cause.retryable) == ("SOLD_OUT", {"sku": 2**64}, False)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 has no exception groups")
def test_a_task_groups_final_failure_is_not_retried(mesh):
    async def fail(error):
        raise error

    async def both():
        async with asyncio.TaskGroup() as group:
            group.create_task(fail(ValueError("passing")))
            group.create_task(fail(PermanentError("final", code="C")))

    mesh.serve("worker", capabilities={"both": both})
    handle = mesh.submit("both")
    assert (failure_of(handle.result).code, outcomes(handle)) == ("C", ["failed"])


def test_retry_after_and_decline_spend_no_attempt(mesh):
    def picky(input, task):
        if task.attempt == 1:
            raise RetryAfterError(timedelta(milliseconds=30))
        with pytest.raises(ReachError):
            task.decline("not mine")
        mesh.serve("other", capabilities={"work": lambda: "done"})
        return "too late"

    mesh.serve("picky", capabilities={"work": picky})
    handle = mesh.submit("work", max_attempts=1)
    assert handle.result() == "done"
    first, second, _ = handle.get().attempts
    assert outcomes(handle) == ["deferred", "declined", "succeeded"]
    assert second.started_at - first.ended_at >= timedelta(milliseconds=30)


def test_update_replaces_parts_of_the_card_and_a_refused_one_changes_nothing(mesh):
    served = mesh.serve("worker", version="1.0.0", tags=["a"], capabilities={"old": lambda: "old"})
    served.update(version="2.0.0", capabilities={"new": lambda: "new"})
    assert mesh.call("new", version="^2", agent_tags=["a"]) == "new"
    assert "semver" in failure_of(served.update, version="three", tags=[]).message.lower()
    assert served.healthy
    assert mesh.call("new", version="^2", agent_tags=["a"]) == "new"
    served.close()
    assert failure_of(served.update, tags=["b"]).reason == "CANCELED"


def generator(input):
    yield input


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda mesh: MeshAgent(""), "an agent's name is empty"),
        (lambda mesh: MeshAgent("a", concurency=2), 'the nearest is "concurrency"'),
        (lambda mesh: MeshAgent("a", url="x:1"), "pass it to run()"),
        (lambda mesh: MeshAgent("a", tags="text"), "must be a list"),
        (lambda mesh: MeshAgent("a").capability(generator), "needs a name"),
        (lambda mesh: MeshAgent("a", capabilities={"x": max}).capability("x")(min), 'offers "x" already'),
        (lambda mesh: MeshAgent("a").capability("x", inptu={})(max), 'the nearest is "input"'),
        (lambda mesh: mesh.serve("a", drain_timeout_ms=5), '"drain_timeout", in seconds'),
        (lambda mesh: mesh.serve("a", capabilities={"x": 5}), "must be a function"),
        (lambda mesh: mesh.serve("a", capabilities={"x": generator}), "task.emit"),
        (lambda mesh: mesh.serve("a", capabilities={"x": lambda a, b, c: 1}), "a handler takes (input, task)"),
        (lambda mesh: mesh.serve("a", capabilities={"reach.x": max}), "reach."),
        (lambda mesh: mesh.serve("a", description="x" * 2**20), "the agent's card is"),
        (lambda mesh: RetryAfterError(-1), "a number of seconds"),
    ],
)
def test_a_mistake_in_an_agent_is_named(mesh, attempt, message):
    assert message in failure_of(attempt, mesh).message


async def test_run_does_not_block_a_loop():
    assert "run_async" in failure_of(MeshAgent("a").run).message
