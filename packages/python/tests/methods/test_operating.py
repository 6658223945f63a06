import json
import threading
import time
from datetime import timedelta

import pytest
from meshes import eventually
from refusals import refused
from tcp_proxy import TcpProxy

from reach_mesh import Budget, File, Mesh, PermanentError


def apply(mesh, *documents, **options):
    return mesh.config.apply([{"name": "mesh.yaml", "text": "\n---\n".join(map(json.dumps, documents))}], **options)


@pytest.fixture
def mended(mesh):
    """Until it is set, "work" fails for every input that is true."""
    event = threading.Event()

    def work(input, task):
        if input and not event.is_set():
            raise PermanentError("broken")
        return input

    mesh.serve("worker", capabilities={"work": work})
    return event


async def test_a_question_is_listed_and_answered(mesh, async_mesh):
    def ask(input, task):
        return task.ask("How much?", schema={"type": ["number", "null"]}, key="k", timeout=600, default=None).value

    mesh.serve("asker", capabilities={"ask": ask})
    handles = [mesh.submit("ask", labels={"n": n}) for n in "ab"]
    eventually(lambda: mesh.questions().total == 2)
    first = await async_mesh.questions(limit=1)
    assert len(first.questions) == len(mesh.questions(page=first.next).questions) == 1
    [question] = mesh.questions(kind="question", labels={"n": "a"}).questions
    assert (question.text, question.key, question.task_id) == ("How much?", "k", handles[0].id)
    assert (question.has_default, question.default, await async_mesh.question(question.id)) == (True, None, question)

    with refused("INVALID_INPUT"):
        mesh.answer(question.id, "ten")
    assert (await async_mesh.answer(question.id, 10)).approved is None
    assert handles[0].result() == 10
    with refused("VERSION_CONFLICT"):
        mesh.question(question.id)


def test_an_approval_shows_its_files_only_when_asked_for_by_itself(mesh, mended, url):
    apply(mesh, {"kind": "Policy", "capability": "work", "approval": {"approvers": ["boss"]}})
    mended.set()
    handle = mesh.submit("work", File(b"bytes"))
    [held] = eventually(lambda: mesh.questions(kind="approval").questions)
    assert (held.input, held.approvers, mesh.question(held.id).input) == (None, ["boss"], File(b"bytes"))
    with Mesh(url, namespace=mesh.namespace, identity="boss") as boss:
        assert boss.answer(held.id, True).approved is True
    assert handle.result() == File(b"bytes")


async def test_an_answer_that_says_when_it_was_asked_reaches_no_other_question(mesh, async_mesh, mended, url):
    apply(mesh, {"kind": "Policy", "capability": "work", "approval": {}})
    handle = mesh.submit("work", 0)
    [held] = eventually(lambda: mesh.questions().questions)
    earlier = held.asked_at - timedelta(milliseconds=1)
    with refused("VERSION_CONFLICT", "now waits for another answer"):
        await async_mesh.answer(held.id, True, asked_at=earlier)
    with Mesh(url, namespace=mesh.namespace, identity="boss") as boss:
        with refused("VERSION_CONFLICT", "now waits for another answer"):
            boss.answer(held.id, True, asked_at=earlier)
        with refused("INVALID_ARGUMENT", "a datetime with a time zone"):
            boss.answer(held.id, True, asked_at=held.asked_at.replace(tzinfo=None))
        assert boss.answer(held.id, True, asked_at=held.asked_at).approved is True
    assert handle.result() == 0


async def test_a_batch_is_awaited_read_retried_and_forgotten(mesh, async_mesh, mended):
    items = [{"capability": "work", "input": input, "key": key} for key, input in {"a": 0, "b": b"b", "c": 2}.items()]
    mesh.submit_many(items, batch="night", budget=Budget(tasks=100))
    batch, twin = mesh.batch("night"), async_mesh.batch("night")
    assert ((await twin.wait()).failed, mesh.batches().batches) == (2, [batch.status()])
    assert [(it.key, it.error.message) async for it in twin.results(state="failed")] == [
        ("b", "broken"),
        ("c", "broken"),
    ]
    assert batch.set_budget(Budget(cost=1.5)).budget.limit == Budget(tasks=100, cost=1.5)

    mended.set()
    assert (batch.retry_failed(keys=[]).retried, batch.retry_failed(keys={"b"}).retried) == (0, 1)
    assert (await twin.retry_failed()).retried == 1
    batch.wait()
    assert [it.output for it in batch.results()] == [0, b"b", 2]

    mesh.submit_many([{"capability": "work", "delay": 600}], batch="night")
    with pytest.raises(TimeoutError):
        batch.wait(timeout=0.05)
    assert (await twin.cancel("enough"), await twin.forget(), batch.forget()) == (1, True, False)


def test_a_handler_that_waits_for_a_batch_holds_no_slot(mesh):
    def boss(input, task):
        task.mesh.submit_many([{"capability": "work"}], batch="b", detached=True)
        return task.mesh.batch("b").wait().succeeded

    mesh.serve("worker", concurrency=1, capabilities={"boss": boss, "work": lambda: None})
    assert mesh.call("boss") == 1


async def test_dead_letters_are_paged_replayed_and_dropped(mesh, async_mesh, mended):
    mesh.submit_many([{"capability": "work", "input": n, "labels": {"n": str(n)}} for n in range(1, 107)], batch="b")
    mesh.batch("b").wait()
    letters, twin = mesh.dead_letters, async_mesh.dead_letters
    page = eventually(lambda: (it := letters.list(limit=5)).total == 106 and it)
    one, two, three, four, five = page.letters
    assert len((await twin.list(page=page.next, limit=1000)).letters) == 101
    assert letters.list(labels=one.labels, since=one.failed_at).letters == [letters.get(one.id)] == [one]

    mended.set()
    assert str(letters.replay(one.id).result()) == one.labels["n"]
    assert (await (await async_mesh.retry(two.id, from_start=True)).get()).retry_of == two.id
    await twin.drop(three.id)
    assert letters.drop_many(ids=[four.id], dry_run=True) == letters.drop_many(ids=[four.id, four.id]) == [four]
    for nothing in ({}, {"labels": {}}, {"all": True, "capability": "work"}):
        with refused("INVALID_ARGUMENT", "just one of"):
            letters.drop_many(**nothing)
    assert [(it.letter, it.task) for it in letters.replay_many(ids=[five.id], dry_run=True)] == [(five, None)]

    replays = await twin.replay_many(all=True)
    assert (len(replays), letters.list().total, {it.error for it in replays}) == (102, 0, {None})
    assert str(await replays[-1].task.result()) == replays[-1].letter.labels["n"]
    with refused("NOT_FOUND"):
        letters.replay(one.id)


def test_a_pause_holds_work_and_why_says_so(mesh, mended):
    assert mesh.pause(agent="nobody").warnings
    assert (mesh.pause(capability="work").changed, mesh.pause(capability="work").changed) == (True, False)
    handle = mesh.submit("work", 0)
    told = eventually(lambda: "paus" in (it := mesh.why(handle.id)).message and it)
    assert (told.blocker, told.deadlock, told.waiting_for) == (told.steps[0], [], told.steps[0].waiting_for)

    mesh.pause(everything=True)
    assert [it.target for it in mesh.resume(capability="work").still_held_by] == [{"everything": True}]
    assert [mesh.resume(**it.target).ended for it in mesh.pauses()].count(None) == 0
    assert (handle.result(), mesh.pauses()) == (0, [])
    with refused("INVALID_ARGUMENT", "just one of"):
        mesh.pause()


def test_why_shows_a_running_attempt_and_drain_waits_for_it(mesh):
    finish = threading.Event()
    agent = mesh.serve("slow", capabilities={"work": lambda _, task: task.progress({"at": 1}) or finish.wait(60)})
    handle = mesh.submit("work")
    attempt = eventually(lambda: (it := mesh.why(handle.id).steps[0].attempt) and it.progress and it)
    assert (attempt.instance, attempt.progress) == (agent.id, {"at": 1})

    with refused("NOT_FOUND", f"that is an agent, so name one of {agent.id}"):
        mesh.drain("slow")
    assert mesh.drain(agent.id[:-2]).status == "draining"
    finish.set()
    assert (mesh.drain(agent.id, wait=True).status, handle.result(), agent.wait_closed()) == ("gone", True, "drained")


async def test_config_is_applied_refused_and_rolled_back(mesh, async_mesh):
    policy = {"kind": "Policy", "capability": "work", "maxAttempts": 2}
    nightly = {"kind": "Workflow", "name": "w", "schedule": {"cron": "0 3 1 1 *"}, "steps": {"a": {"value": 1}}}
    assert apply(mesh, policy, dry_run=True).warnings[0].file == "mesh.yaml"
    assert apply(mesh, policy).version == 1
    changes = apply(mesh, nightly, prune=True).changes
    assert sorted((it.action, bool(it.before), bool(it.after)) for it in changes) == [
        ("added", False, True),
        ("removed", True, False),
    ]
    [schedule] = eventually(mesh.schedules)
    assert (schedule.workflow, schedule.next_at.hour, schedule.last) == ("w", 3, None)

    with refused("INVALID_ARGUMENT", "1 mistake:\nmesh.yaml:1:") as caught:
        apply(mesh, {**policy, "maxAttempts": "many"})
    assert caught.value.details["problems"][0]["line"] == 1
    with refused("INVALID_ARGUMENT", '{"name": ..., "text": ...}'):
        mesh.config.apply(["mesh.yaml"])

    await async_mesh.config.rollback(version=0)
    assert [(it.version, it.restored_version) for it in mesh.config.history(limit=2)] == [(3, 0), (2, None)]
    assert [it.version for it in mesh.config.history(before=2)] == [1]
    assert (mesh.config.get().documents, mesh.config.get(version=1).documents[0].name) == ([], "work")


def test_tokens_are_made_used_rotated_revoked_and_audited(admin, secured, mesh):
    assert (mesh.whoami().identity, mesh.whoami().rights) == ("anonymous", None)
    issued = admin.tokens.create("clerk", call={"pay.*"}, expires_in=timedelta(days=1), note="n")
    assert (issued.expires_at - issued.created_at, issued.token in repr(issued)) == (timedelta(days=1), False)
    with Mesh(secured.url, token=issued.token, tls=secured.tls) as clerk:
        me = clerk.whoami()
        assert (me.token_id, me.rights, me.rights.call, me.rights.serve) == (issued.id, issued.rights, ["pay.*"], [])
        with refused("PERMISSION_DENIED"):
            clerk.tokens.list()
        assert [it.check for it in clerk.doctor()] == ["token"]

    successor = admin.tokens.rotate(issued.id, grace=0)
    assert admin.tokens.revoke(successor.id).state == "revoked"
    assert admin.tokens.list(identity="clerk") == []
    assert {it.replaced_by for it in admin.tokens.list(all=True)} == {None, successor.id}

    lines = eventually(lambda: len(it := list(admin.audit(kind="act"))) == 3 and it)
    assert [line.act for line in lines] == ["RevokeToken", "RotateToken", "CreateToken"]
    assert list(admin.audit(kind=["act"], limit=2)) == lines[:2]
    assert list(admin.audit(act="CreateToken", since=lines[2].at)) == lines[2:]
    assert eventually(lambda: list(admin.audit(caller="clerk", outcome="refused")))[0].token_id == issued.id


def test_a_held_caller_is_listed_and_released(admin):
    admin.serve("worker", capabilities={"work": lambda: None})
    apply(admin, {"kind": "Policy", "capability": "work", "surge": {"hold": True, "factor": 2, "minCalls": 5}})
    # Only time that passes can teach a rate. More of it does no harm.
    for _ in range(7):
        admin.call("work")
        time.sleep(0.2)
    admin.submit_many([{"capability": "work", "delay": 600}] * 100)
    [surge] = eventually(admin.held_callers)
    assert (surge.capability, surge.window, surge.calls > surge.usual_calls) == ("work", timedelta(seconds=0.2), True)
    assert (admin.release_caller(surge.caller, capability="work"), admin.held_callers()) == ([surge], [])


async def test_doctor_examines_each_router_and_needs_none_to_be_up(async_mesh, url, secured):
    findings = await async_mesh.doctor()
    # The mesh's version is the SDK's own.
    assert (findings[0].check, findings[0].level) == ("version", "ok")
    with TcpProxy(url) as dead:
        dead.kill()
        down, *rest = Mesh([dead.url, url]).doctor()
    assert (down.level, down.subject, len(rest)) == ("failure", f"the router at {dead.url}", len(findings))
    [untrusted] = Mesh(secured.url, tls=True).doctor()
    assert (untrusted.check, "REACH_TLS_CA" in untrusted.next_step) == ("tls", True)
