import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from meshes import eventually
from refusals import refused

from reach_mesh import File, PermanentError
from reach_mesh.types import Ballot, Reply, VerdictCount


@pytest.fixture
def asked(mesh):
    """Agents a, b and c each give, as their "vote", what the input has under their name. It lists who was asked."""
    names = []

    def voter(name):
        def vote(input, task):
            names.append(name)
            said = input.get(name, "yes")
            if said == "hang":
                task.wait_canceled()
            if said == "fail":
                raise PermanentError("abstains")
            return task.context and task.context.id if said == "context" else said

        return vote

    for major, name in enumerate("abc", 1):
        mesh.serve(name, version=f"{major}.0.0", tags=["judge"], capabilities={"vote": voter(name)})
    return names


def test_gather_lists_who_replied_and_who_did_not(mesh, asked):
    stored = []
    gathered = mesh.gather("vote", {"a": File(b"1"), "b": "fail"}, on_stored=stored.append)
    assert gathered.replies == [Reply("a", File(b"1")), Reply("c", "yes")]
    assert [(it.agent, it.reason) for it in gathered.missing] == [("b", "HANDLER_FAILED")]
    assert (gathered.quorate, len(stored)) == (False, 3)
    assert [it.agent for it in mesh.gather("vote", {}, version="^1 || >2").replies] == ["a", "c"]
    assert len(mesh.gather("vote", {}, count=2).replies) == 2
    assert mesh.gather("vote", {"a": "hang"}, version="1", deadline=0.2).missing[0].reason == "TIMED_OUT"


async def test_a_quorum_cancels_the_rest_and_so_does_giving_up(mesh, async_mesh, asked):
    gathered = await async_mesh.gather("vote", {"c": "hang"}, quorum=2)
    assert (gathered.quorate, gathered.missing[0].reason) == (True, "CANCELED")
    stored = asyncio.Event()
    waiting = asyncio.create_task(
        async_mesh.gather("vote", {"a": "hang"}, version="1", on_stored=lambda _: stored.set())
    )
    await stored.wait()
    waiting.cancel()
    await asyncio.wait([waiting])
    eventually(lambda: len(mesh.tasks(state="canceled").tasks) == 2)


def test_a_request_that_cannot_be_met_is_refused(mesh, asked):
    for options, reason, words in [
        ({"agent": "a"}, "INVALID_ARGUMENT", 'has no option "agent"'),
        ({"deadline_ms": 1}, "INVALID_ARGUMENT", '"deadline", in seconds'),
        ({"count": 1, "quorum": 2}, "INVALID_ARGUMENT", "cannot be reached"),
        ({"key": "k"}, "INVALID_ARGUMENT", "only in a handler"),
        ({"version": "newest"}, "INVALID_ARGUMENT", "not a semver range"),
        ({"count": 4, "deadline": 0.001}, "NO_AGENT", 'only "a", "b", "c" matched'),
    ]:
        with refused(reason, words):
            mesh.gather("vote", {}, **options)
    with refused("UNKNOWN_CAPABILITY"):
        mesh.decide("absent")
    assert asked == []


def test_a_vote_folds_spellings_and_is_written_down(mesh, asked):
    goal = mesh.context.write("goal")
    ballots = {"a": " ＡPPROVE.", "b": {"verdict": "approve", "reason": "fine"}, "c": "context"}
    decision = mesh.decide("vote", ballots, choices=["Approve", "Reject"], context=goal.id)
    assert (decision.verdict, decision.by, decision.tally) == ("Approve", "vote", [VerdictCount("Approve", 2)])
    assert decision.ballots == [Ballot("a", "Approve"), Ballot("b", "Approve", "fine")]
    assert "gave no verdict" in decision.missing[0].message  # It was not shown the caller's entry.
    entry = mesh.context.get(decision.entry_id)
    assert (entry.parents, entry.content["input"]) == ([goal.id], ballots)
    assert entry.summary == 'vote: Approve, by vote (2 for "Approve", 1 missing)'
    assert mesh.decide("vote", {"a": 1, "b": 1.0, "c": True}).tally == [VerdictCount("1", 2), VerdictCount("true", 1)]


async def test_rules_run_first_where_their_caller_waits(mesh, async_mesh, asked):
    here = threading.current_thread()

    async def reject(input):
        return {"verdict": "reject", "reason": str(threading.current_thread() is here)}

    def elsewhere(input):
        return threading.current_thread() is not here and "wrong thread"

    awaited = await async_mesh.decide("vote", {}, rules=[elsewhere, reject])
    blocking = mesh.decide("vote", {}, rules=[elsewhere, reject])
    assert (awaited.by, awaited.reason, blocking.verdict, blocking.reason) == ("rule", "True", "reject", "False")
    assert mesh.decide("vote", rules=[lambda _: mesh.whoami().identity]).verdict == "anonymous"
    with pytest.raises(ZeroDivisionError):
        mesh.decide("vote", rules=[lambda _: 1 / 0])
    with refused("INVALID_ARGUMENT", "rule 1 of decide gave the verdict"):
        await async_mesh.decide("vote", rules=[reject], choices=["yes"])
    assert asked == []


def test_a_tie_goes_to_an_agent_or_a_person_or_is_rejected(mesh, asked):
    tie = {"a": "yes", "b": "no", "c": "fail"}
    with refused("REJECTED", 'is tied: 1 for "yes", 1 for "no", 1 missing') as caught:
        mesh.decide("vote", tie)
    assert (caught.value.code, len(caught.value.details["ballots"])) == ("tie", 2)

    mesh.serve("judge", capabilities={"rule": lambda it: {"verdict": it["choices"][1], "reason": it["notes"].decode()}})
    decision = mesh.decide("vote", tie, arbiter={"capability": "rule"}, notes=b"noted")
    assert (decision.verdict, decision.by, decision.arbiter, decision.reason) == ("no", "arbiter", "rule", "noted")

    with ThreadPoolExecutor() as threads:
        deciding = threads.submit(mesh.decide, "vote", tie, arbiter={})
        [question] = eventually(lambda: mesh.questions().questions)
        assert (question.schema, question.text.split("\n")[-1]) == (
            {"enum": ["yes", "no"]},
            "c: no ballot (HANDLER_FAILED)",
        )
        mesh.answer(question.id, "yes")
        assert deciding.result().arbiter == "anonymous"


def test_a_handler_that_runs_again_asks_nobody_twice(mesh, asked):
    results, rulings = [], []

    async def work(input, task):
        gathered = await task.mesh.gather("vote", {"c": "hang"}, quorum=2)
        decided = await task.mesh.decide("vote", {}, key="k" * 250, rules=[rulings.append])
        results.append((gathered, decided, asked.count("a")))
        return 1 / (task.attempt - 1)

    mesh.serve("worker", capabilities={"work": work})
    mesh.call("work", backoff=0)
    assert (results[1:], results[0][2], rulings) == (results[:1], 2, [{}])


def test_a_handler_is_not_retried_for_a_refusal_and_cannot_detach_from_its_allow(mesh, asked):
    mesh.serve("worker", capabilities={"work": lambda options: mesh.gather("vote", {}, **options)})
    for options, cause in [({"detached": True}, "PERMISSION_DENIED"), ({"count": 0}, "INVALID_ARGUMENT")]:
        handle = mesh.submit("work", options, allow=[])
        with refused("HANDLER_FAILED") as caught:
            handle.result()
        assert (caught.value.cause.reason, len(handle.get().attempts), asked) == (cause, 1, [])


def test_a_second_attempt_in_python_rejoins_the_sittings_of_a_first_in_typescript(mesh, asked, typescript):
    def work(input, task):
        gathered = mesh.gather("vote", {"case": 1}, agent_tags=["judge"], count=2)
        return [gathered.replies, mesh.decide("vote", {"case": 2}, deadline=60).entry_id]

    mesh.serve("worker", capabilities={"work": work}).close()
    handle = mesh.submit("work")
    first = typescript("together")
    mesh.serve("worker", capabilities={"work": work})
    assert handle.result() == [first["gathered"]["replies"], first["decided"]["entryId"]]
    assert len(asked) == 5
