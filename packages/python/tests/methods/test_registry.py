import pytest
from meshes import eventually
from refusals import refused


async def test_agents_and_capabilities_are_listed_watched_and_forgotten(mesh, async_mesh):
    offer = {"handler": lambda input: input, "input": {"type": "string"}, "examples": ["hi"], "version": "2.0.0"}
    agent = mesh.serve("echo", version="1.0.0", tags=["t"], metadata={"gpu": True}, capabilities={"echo": offer})

    [instance] = mesh.agents(capability="echo", tags={"t"}, status=["idle", "busy"])
    assert (instance.id, instance.metadata, instance.capabilities[0].examples) == (agent.id, {"gpu": True}, ["hi"])
    assert await async_mesh.agents(name="other") == []
    [offering] = await async_mesh.capabilities("echo")
    assert (offering.version, offering.agent_version, offering.live_instances) == ("2.0.0", "1.0.0", 1)
    assert (offering.input_schema, offering.output_schema) == ({"type": "string"}, None)
    with refused("INVALID_ARGUMENT", "one of idle, busy"):
        mesh.agents(status="live")

    async with async_mesh.watch_agents(name="echo") as changes:
        assert (await anext(changes)).status == "idle"
        agent.close()
        while (await anext(changes)).status != "gone":
            pass
    assert mesh.forget_capability("echo") == ["2.0.0"]
    assert mesh.capabilities() == []


def test_confidence_is_listed_as_it_was_claimed_and_zero_is_a_claim(mesh):
    def claims():
        [instance] = mesh.agents()
        return [instance.confidence, *(it.confidence for it in instance.capabilities)]

    agent = mesh.serve("guesser", capabilities={"a": {"handler": lambda: 1, "confidence": 0}, "b": lambda: 1})
    assert claims() == [None, 0, None]
    assert [it.confidence for it in mesh.capabilities()] == [0, None]
    agent.update(confidence=0)
    agent.update(description="Keeps its confidence.")
    assert claims()[0] == 0
    for wrong in (80, -0.1, float("nan"), True, "0.5"):
        with refused("INVALID_ARGUMENT", "a number from 0 to 1"):
            agent.update(confidence=wrong)


async def test_feedback_and_attempts_reach_the_profile(mesh, async_mesh):
    mesh.serve("writer", version="1.2.0", capabilities={"write": lambda _, task: task.usage(cost=2)})
    handle = mesh.submit("write")
    handle.result()
    assert handle.get().attempts[0].agent_version == "1.2.0"
    receipt = handle.feedback(0)
    assert (receipt.agent, receipt.agent_version) == ("writer", "1.2.0")
    assert await async_mesh.task(handle.id).feedback(0) == receipt
    with refused("IDEMPOTENCY_CONFLICT"):
        handle.feedback(1)
    with refused("INVALID_ARGUMENT", "the score must be a number from 0 to 1, not 5"):
        handle.feedback(5)
    never_run = mesh.submit("write", delay=3600)
    never_run.cancel()
    assert never_run.feedback(1) is None

    [profile] = eventually(lambda: [it for it in mesh.profiles(agent="writer") if it.attempts])
    assert (profile.capability, profile.agent, profile.agent_version) == ("write", "writer", "1.2.0")
    assert (profile.success_rate, profile.feedback, profile.cost) == pytest.approx((1, 0, 2))
    assert (profile.verified, profile.probes, profile.pairings) == (False, [], [])
    assert await async_mesh.profiles(capability="other") == mesh.profiles(agent="other") == []


def test_a_profile_has_the_pairings_that_were_learned(mesh):
    mesh.config.apply([{"name": "mesh.yaml", "text": "{ kind: Policy, capability: write, strategy: adaptive }"}])
    mesh.serve("writer", capabilities={"write": lambda: None})
    mesh.serve("editor", capabilities={"edit": lambda _, task: task.call("write")})
    mesh.call("edit")
    [pairing] = eventually(lambda: [it for profile in mesh.profiles(agent="writer") for it in profile.pairings])
    assert (pairing.after, pairing.success_rate, pairing.feedback) == ("editor", pytest.approx(1), None)


def test_a_session_stays_on_one_instance_and_why_shows_the_candidates(mesh):
    instances = {mesh.serve("chat", capabilities={"reply": lambda _, task: task.session}).id for _ in range(2)}
    first = mesh.submit("reply", session="对话 1")
    first.result()
    handles = [first, *mesh.submit_many([{"capability": "reply"}] * 5, session="对话 1")]
    assert {it.result() for it in handles} == {first.get().session} == {"对话 1"}
    [kept] = {it.get().attempts[0].instance for it in handles}

    choice = mesh.why(handles[-1].id).choice
    assert (choice.strategy, choice.omitted) == ("least_active", 0)
    chosen, other = choice.candidates
    assert (chosen.instance, chosen.agent, chosen.chosen, chosen.excluded) == (kept, "chat", True, False)
    assert ({other.instance}, other.score, other.chosen, other.excluded) == (instances - {kept}, None, False, True)
    assert "session" in other.note


def test_an_instance_is_listed_with_its_vitals(admin):
    admin.serve("measured", capabilities={"work": lambda: None})
    vitals = eventually(lambda: admin.agents(name="measured")[0].vitals)
    assert 0 <= vitals.cpu <= 1
    assert 0 < vitals.memory < 1
