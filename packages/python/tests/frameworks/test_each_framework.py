"""What is particular to one adapter, and the examples of docs/frameworks.md."""

import asyncio
import json
import re
from typing import Any

import crewai
import pytest
from agents import MODEL, autogen_agent, autogen_team, chat_model, crewai_agent, crewai_crew, langchain_agent
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import SelectorGroupChat
from autogen_agentchat.tools import AgentTool
from autogen_ext.models.openai import OpenAIChatCompletionClient
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.prompts import ChatPromptTemplate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from meshes import ROOT, eventually
from pydantic import BaseModel
from scripted_model import calls, then_report
from typing_extensions import TypedDict

from reach_mesh import Budget, ReachError, autogen, langchain
from reach_mesh import crewai as reach_crewai

ASK = {"prompt": "Where is order 7?"}
SENT = '{"id":7,"state":"sent"}'
EXAMPLES = re.findall("```python\n(.*?)```", (ROOT / "docs/frameworks.md").read_text(), re.DOTALL)


class Order(BaseModel):
    id: int


@pytest.fixture
def run(mesh):
    """Serves a capability, and gives the handle of one task of it."""

    def run(capability, input=ASK, **options):
        mesh.serve("support", capabilities={"support": capability})
        return mesh.submit("support", input, **options)

    return run


def deltas_of(handle):
    return "".join(event.data for event in handle.watch() if event.type == "delta")


@pytest.mark.parametrize("example", EXAMPLES, ids=["langchain", "langgraph", "crewai", "autogen", "for each task"])
def test_the_examples_run_as_printed(example, mesh, model, shop):
    model.script = then_report(("get", {"id": 7}))
    exec(example, {"mesh": mesh})
    assert mesh.call("support", ASK) == {"text": SENT}


def test_what_is_given_wrongly_is_refused_at_once(mesh):
    for wrong, words in [
        (lambda: langchain.as_capability(StateGraph(MessagesState)), "a compiled graph"),
        (lambda: langchain.as_capability(chat_model(), maxRounds=3), 'the nearest is "max_rounds"'),
        (lambda: reach_crewai.as_capability(crewai_crew([]), max_rounds=0), "from 1 to"),
        (lambda: autogen.as_capability(autogen_agent([])()), "a function that makes a new one"),
        (lambda: mesh.serve("a", capabilities={"a": langchain_agent([])}), "CompiledStateGraph; .* as_capability"),
        (lambda: autogen.as_tools(mesh), r"what mesh.tools\(\) gives"),
    ]:
        with pytest.raises(ReachError, match=words):
            wrong()


@pytest.mark.parametrize(
    "loop",
    [
        lambda tools: langchain_agent(tools).invoke({"messages": ["Hi"]}),
        lambda tools: crewai_crew(tools).kickoff(),
    ],
    ids=["langchain", "crewai"],
)
class TestALoopOfOnesOwn:
    def test_ends_when_it_is_parked_and_then_rejoins_its_child(self, loop, run, mesh, model, shop):
        model.script = then_report(("wait", {"id": 7}))
        handle = run(lambda: bool(loop(mesh.tools(only="order.*"))))
        assert shop.waiting.wait(60)
        eventually(lambda: handle.get().state == "waiting")
        shop.release.set()
        assert (handle.result(), len(model.requests), len(shop.seen)) == (True, 3, 1)

    def test_ends_when_the_budget_is_spent(self, loop, run, mesh, model, shop):
        model.script = then_report(("get", {"id": 7}))
        with pytest.raises(ReachError, match="is spent"):
            run(lambda: loop(mesh.tools(only="order.*")), budget=Budget(tasks=1), max_attempts=1).result()
        assert len(model.requests) == 1


def test_langchain_made_for_each_task_is_offered_what_that_may_call(run, model, shop):
    async def make(task):
        return create_agent(
            chat_model(), langchain.as_tools(await task.mesh.tools()), response_format=ToolStrategy(Order)
        )

    model.script = lambda request: calls(("Order", {"id": 7}))
    assert run(langchain.as_capability(make, output=Order), allow=["order.get"]).result() == {"id": 7}
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == ["order__get", "Order"]


def test_langchain_serves_a_chain_and_keeps_a_quiet_models_tokens(run, model):
    model.script = lambda request: f"<{request['messages'][0]['content']}>"
    quiet = chat_model().with_config(tags=["nostream"])
    chain = ChatPromptTemplate.from_template("Q: {question}") | quiet | (lambda draft: draft.text) | chat_model()
    handle = run(langchain.as_capability(chain))
    assert handle.result()["text"] == deltas_of(handle) == "<<Q: Where is order 7?>>"
    assert handle.get().usage.input_tokens == 20


def test_langgraph_takes_and_gives_a_state_of_its_own(run, mesh):
    class State(TypedDict):
        id: int
        seen: list[str]

    def look(state, config):
        return {"seen": [config["configurable"][name] for name in ("reach_context", "thread_id")]}

    graph = StateGraph(State).add_node(look).add_edge(START, "look").compile().with_config(thread_id="mine")
    entry = mesh.context.write("Keep Ann happy", type="note")
    state = run(langchain.as_capability(graph, input=Order, output=Any), {"id": 7}, context=entry.id).result()
    assert (state["id"], "Keep Ann happy" in state["seen"][0], state["seen"][1]) == (7, True, "mine")

    mesh.serve("vague", capabilities={"vague": langchain.as_capability(graph)})
    with pytest.raises(ReachError, match='has no "messages"'):
        mesh.call("vague", ASK)


def test_langchain_gets_an_input_that_is_not_its_state_as_the_prompt(run, mesh, model):
    model.script = lambda request: request["messages"][-1]["content"]
    capability = langchain.as_capability(create_agent(chat_model(), system_prompt="Help."), input={"type": "object"})
    assert run(capability, {"id": 7}).result() == {"text": '{"id":7}'}
    assert mesh.call("support", {"messages": ["Hi"]}) == {"text": "Hi"}
    with pytest.raises(ReachError, match=r"would drop the input's \['id'\]"):
        mesh.call("support", {"messages": ["Hi"], "id": 7})


def test_a_plain_function_that_lists_the_tasks_tools_is_told_to_be_async(run):
    capability = langchain.as_capability(lambda task: langchain_agent(task.mesh.tools()))
    with pytest.raises(ReachError, match="in an `async def`"):
        run(capability).result()


def test_langgraph_stopped_at_an_interrupt_is_no_answer(run):
    graph = StateGraph(MessagesState).add_node("ask", lambda state: interrupt("Sure?")).add_edge(START, "ask")
    with pytest.raises(ReachError, match=r"task\.ask") as failure:
        run(langchain.as_capability(graph.compile(checkpointer=InMemorySaver()))).result()
    assert failure.value.code == "INTERRUPTED"


def test_crewai_placeholders_are_the_input_and_a_streaming_crew_streams(run, mesh, model):
    agent = crewai_agent([], stream=False)
    task = crewai.Task(description="Find {order} for {who}.", expected_output="Words", agent=agent)
    crew = crewai.Crew(agents=[agent], tasks=[task], stream=True)
    model.script = lambda request: "Found it"
    handle = run(reach_crewai.as_capability(crew), {"order": "7", "who": "Ann"})
    assert handle.result()["text"] == deltas_of(handle) == "Found it"
    assert "Find 7 for Ann." in json.dumps(model.requests[0])
    assert (task.description, agent.llm.stream) == ("Find {order} for {who}.", False)
    with pytest.raises(ReachError, match="who"):
        mesh.call("support", {"order": "7"})

    mesh.serve("vague", capabilities={"vague": reach_crewai.as_capability(lambda: crew)})
    with pytest.raises(ReachError, match=r"needs the inputs \['order', 'who'\]"):
        mesh.call("vague", ASK)


def test_crewai_braces_that_are_no_placeholders_stay_text(run, mesh, model):
    agent = crewai_agent([], stream=False)
    task = crewai.Task(description="Find {order}.", expected_output='Like {"id": 1, "for": {who}}', agent=agent)
    model.script = lambda request: "Found it"
    entry = mesh.context.write("Keep {order} quiet", type="note")
    capability = reach_crewai.as_capability(crewai.Crew(agents=[agent], tasks=[task]))
    assert capability["input"]["required"] == ["order", "who"]
    run(capability, {"order": "{reach_context}", "who": "Ann"}, context=entry.id).result()
    asked = model.requests[0]["messages"][-1]["content"]
    assert all(part in asked for part in ["Find {reach_context}.", '"for": Ann}', "Keep {order} quiet"]), asked


@pytest.mark.filterwarnings("ignore:A function callback cannot be saved")
def test_crewai_may_make_its_inputs_before_the_kickoff(run, model):
    agent = crewai_agent([], stream=False)
    task = crewai.Task(description="Find {order}.", expected_output="Words", agent=agent)
    name_order = lambda inputs: {**inputs, "order": f"order {inputs['id']}"}  # noqa: E731
    crew = crewai.Crew(agents=[agent], tasks=[task], before_kickoff_callbacks=[name_order])
    model.script = lambda request: "Found it"
    run(reach_crewai.as_capability(crew, input=Order), {"id": 7}).result()
    assert "Find order 7." in json.dumps(model.requests[0])


def test_crewai_tools_survive_strict_mode_and_are_not_cached(run, mesh, model, shop):
    get = ("get", {"id": 7, "config": None})
    replies = iter([calls(get), calls(get), calls(("note", {"json": '{"any": 1}'}))])
    model.script = lambda request: next(replies, None) or then_report()(request)
    agent = crewai_agent(mesh.tools(), stream=False)
    task = crewai.Task(description="Answer.", expected_output="Words", agent=agent)
    handle = run(reach_crewai.as_capability(crewai.Crew(agents=[agent], tasks=[task], cache=True)))
    assert handle.result() == {"text": f'{SENT} | {SENT} | {{"any":1}}'}
    assert (len(shop.seen), handle.get().usage.input_tokens) == (2, 40)
    offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in model.requests[0]["tools"]}
    assert offered["order_get"]["properties"]["config"] == {"anyOf": [{"type": "string"}, {"type": "null"}]}
    assert offered["order_note"]["required"] == ["json"]


def test_crewai_with_a_model_that_calls_tools_in_words(run, mesh, shop):
    class Wordy(crewai.BaseLLM):
        def call(self, messages, **_):
            if any(SENT in message["content"] for message in messages):
                return "Final Answer: sent"
            return 'Thought: I look\nAction: order_get\nAction Input: {"id": 7}'

    agent = crewai_agent(mesh.tools(), llm=Wordy(model="wordy"))
    assert run(reach_crewai.as_capability(agent)).result() == {"text": "sent"}


@pytest.mark.parametrize("framework", ["crewai", "autogen", "for each task"])
def test_an_agent_takes_and_gives_values_of_its_own_schemas(framework, run, model):
    model.script = lambda request: '{"id": 8}'
    if framework == "crewai":
        capability = reach_crewai.as_capability(crewai_agent([], stream=False), input=Order, output=Order)
    else:
        client = OpenAIChatCompletionClient(model=MODEL)
        make = lambda: AssistantAgent("clerk", client, output_content_type=Order)  # noqa: E731
        capability = autogen.as_capability(make, input=Order, output=Order)
    assert run(capability, {"id": 7}).result() == {"id": 8}
    assert '{"id":7}' in model.requests[0]["messages"][-1]["content"]


def test_autogen_counts_a_selector_and_an_agent_that_is_a_tool(run, model):
    client = OpenAIChatCompletionClient(model=MODEL)

    def make():
        expert = AgentTool(AssistantAgent("expert", client, description="Knows."))
        members = [AssistantAgent("clerk", client, tools=[expert]), AssistantAgent("boss", client)]
        return SelectorGroupChat(members, client, max_turns=1)

    replies = iter(["clerk", calls(("expert", {"task": "Where?"})), "In Leeds"])
    model.script = lambda request: next(replies)
    handle = run(autogen.as_capability(make))
    assert "In Leeds" in handle.result()["text"]
    assert handle.get().usage.input_tokens == 30


def test_autogen_refuses_an_agent_that_has_served(run, mesh, model):
    agent = autogen_agent([])()
    model.script = lambda request: "Hello"
    assert run(autogen.as_capability(lambda: agent)).result() == {"text": "Hello"}
    with pytest.raises(ReachError, match='"clerk" has served a task already'):
        mesh.call("support", ASK)


async def test_autogen_leaves_nothing_running_after_a_cancel(async_mesh, model, shop):
    capability = autogen.as_capability(autogen_team(await async_mesh.tools()))
    await async_mesh.serve("support", capabilities={"support": capability})
    before = asyncio.all_tasks()
    model.script = then_report(("wait", {"id": 7}))
    handle = await async_mesh.submit("support", ASK)
    assert await asyncio.to_thread(shop.waiting.wait, 60)
    running = asyncio.all_tasks() - before
    await handle.cancel()
    _, left = await asyncio.wait(running, timeout=20)
    assert not left
