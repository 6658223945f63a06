"""These use the second mesh, which sums and looks for alerts more often than the first."""

import json
import threading
from datetime import datetime, timedelta, timezone

import pytest
from meshes import eventually
from refusals import refused

from reach_mesh import AsyncMesh, PermanentError
from reach_mesh.types import Usage


@pytest.fixture
async def twin(secured, namespace):
    async with AsyncMesh(secured.url, token=secured.admin_token, tls=secured.tls, namespace=namespace) as mesh:
        yield mesh


def apply_policy(mesh, **fields):
    mesh.config.apply([{"name": "mesh.yaml", "text": json.dumps({"kind": "Policy", "capability": "work", **fields})}])


async def test_totals_sum_what_was_done(admin, twin):
    def work(input, task):
        task.usage(input_tokens=3, output_tokens=2, cost=0.25)
        if input == "bad":
            raise PermanentError("broken")
        if input == "flaky" and task.attempt == 1:
            raise ValueError("not yet")

    began = datetime.now(timezone.utc)
    admin.serve("worker", capabilities={"work": work, "other": lambda: None})
    for input in ("good", "flaky"):
        admin.call("work", input, backoff=0)
    with refused("HANDLER_FAILED"):
        admin.call("work", "bad")
    admin.submit("other", delay=600).cancel()
    with refused("NOT_FOUND"):
        admin.context.get("nothing")

    [row] = eventually(lambda: (rows := admin.totals().rows) and rows[0].context_misses and rows[0].canceled and rows)
    assert (row.at, row.capability, row.caller, row.agent) == (None, None, None, None)
    assert (row.submitted, row.found, row.unfound) == (4, 3, 0)
    assert (row.succeeded, row.failed, row.timed_out, row.canceled) == (2, 1, 0, 1)
    assert (row.attempts, row.failed_attempts, row.retries, row.usage) == (4, 2, 1, Usage(12, 8, 1.0))
    assert (row.context_hits, row.context_misses) == (0, 1)
    assert timedelta(0) <= row.run.p50 <= row.run.p95 < timedelta(minutes=1) > row.wait.p95

    by_name = (await twin.totals(by=["capability", "caller"], caller=admin.whoami().identity)).rows
    assert [(it.capability, it.submitted) for it in by_name if it.capability] == [("work", 3), ("other", 1)]
    assert [it.agent for it in admin.totals(by="agent", capability="work", agent="worker").rows] == ["worker"]
    assert admin.totals(capability="other").rows[0].run is None

    recent = admin.totals(span=timedelta(minutes=5), by="time")
    assert timedelta(minutes=5) <= recent.until - recent.since <= timedelta(minutes=5) + 2 * recent.step
    assert (sum(it.submitted for it in recent.rows), recent.truncated) == (4, False)
    assert began - recent.step <= recent.rows[0].at <= recent.until
    assert admin.totals(span=60, until=began - timedelta(minutes=5)).rows == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "day"}, "one of time, capability, caller, agent"),
        ({"span": 0}, "from 0.001"),
        ({"until": datetime.fromisoformat("2030-01-01")}, "with a time zone"),
        ({"until": datetime.fromtimestamp(0, timezone.utc)}, "after 1970 began"),
    ],
)
def test_totals_refuse_a_wrong_option(admin, options, words):
    with refused("INVALID_ARGUMENT", words):
        admin.totals(**options)


async def test_queues_show_what_waits_and_who_could_take_it(admin, twin):
    started, finish = threading.Event(), threading.Event()

    def work():
        started.set()
        finish.wait(60)
        raise ValueError("down")

    apply_policy(admin, breaker={"failures": 1, "openFor": "1h"})
    admin.serve("worker", concurrency=1, capabilities={"work": work, "idle": lambda: None})
    admin.submit("work", max_attempts=1)
    started.wait(60)
    second, _ = admin.submit("work"), admin.submit("work", delay=600)
    admin.pause(capability="idle")

    [busy] = eventually(lambda: (it := admin.queues(capability="work"))[0].busy_slots and it)
    assert (busy.unfinished, busy.queued, busy.instances, busy.slots, busy.busy_slots) == (3, 1, 1, 1, 1)
    assert (busy.oldest.task_id, busy.paused, busy.breaker.state) == (second.id, False, "closed")
    assert timedelta(0) <= busy.oldest.queued < timedelta(minutes=1)
    idle = next(it for it in await twin.queues() if it.capability == "idle")
    assert (idle.oldest, idle.paused, idle.breaker) == (None, True, None)

    finish.set()
    breaker = eventually(lambda: (it := admin.queues(capability="work")[0].breaker).state == "open" and it)
    assert timedelta(minutes=58) < breaker.trial_at - datetime.now(timezone.utc) < timedelta(minutes=62)


async def test_an_alert_is_listed_from_its_firing_until_it_clears(admin, twin):
    apply_policy(admin, alerts={"noAgent": "1ms"})
    admin.serve("worker", capabilities={"work": lambda: None}).close()
    assert admin.alerts() == []
    handle = admin.submit("work")

    [alert] = eventually(admin.alerts)
    assert (alert.kind, alert.capability, alert.task_id, alert.threshold) == ("no_agent", "work", handle.id, 1)
    assert (alert.value >= 1, alert.fired_at >= handle.get().created_at) == (True, True)
    assert ('"work"' in alert.message, "start an agent" in alert.next_step) == (True, True)
    assert [it.id for it in await twin.alerts()] == [alert.id]

    admin.serve("worker", capabilities={"work": lambda: None})
    eventually(lambda: admin.alerts() == [])
