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
