"""One agent in each framework, as its users would write it. Each function gives what `as_capability` takes."""

import crewai
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from reach_mesh import autogen, langchain
from reach_mesh import crewai as reach_crewai

MODEL = "gpt-4o-2024-08-06"


def chat_model():
    return ChatOpenAI(model=MODEL, max_retries=0, stream_usage=True)


def langchain_agent(tools):
    return create_agent(chat_model(), langchain.as_tools(tools))


def langgraph_graph(tools):
    """Its model is called on a thread, its tools' errors are all caught, and it keeps its threads' state."""
    tools = langchain.as_tools(tools)
    model = chat_model().bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=True))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return graph.compile(checkpointer=InMemorySaver())


def crewai_agent(tools, stream=True, llm=None):
    llm = llm or crewai.LLM(model=f"openai/{MODEL}", stream=stream, max_retries=0)
    about = {"role": "Clerk", "goal": "Help", "backstory": "Knows orders."}
    return crewai.Agent(**about, llm=llm, tools=reach_crewai.as_tools(tools), max_retry_limit=0)


def crewai_crew(tools):
    agent = crewai_agent(tools)
    return crewai.Crew(agents=[agent], tasks=[crewai.Task(description="Answer.", expected_output="Words", agent=agent)])


def autogen_agent(tools):
    client = OpenAIChatCompletionClient(model=MODEL, max_retries=0, stream_options={"include_usage": True})
    options = {"tools": autogen.as_tools(tools), "model_client_stream": True, "max_tool_iterations": 100}
    return lambda: AssistantAgent("clerk", client, **options)


def autogen_team(tools):
    make = autogen_agent(tools)
    return lambda: RoundRobinGroupChat([make()], max_turns=1)


AGENTS = [
    (langchain, langchain_agent),
    (langchain, langgraph_graph),
    (reach_crewai, crewai_agent),
    (reach_crewai, crewai_crew),
    (autogen, autogen_agent),
    (autogen, autogen_team),
]
