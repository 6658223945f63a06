import copy
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import pytest
from meshes import ROOT

from reach_mesh import Mesh, ReachError
from reach_mesh._frameworks.definition import maker_of
from reach_mesh._registry.capabilities import CapabilityInfo
from reach_mesh._tools.name import tool_name
from reach_mesh._tools.signature import signature_of

VECTORS = json.loads((ROOT / "packages/sdk/src/tools/vectors.json").read_text("utf-8"))
ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


def test_names_and_parameters_are_those_of_typescript():
    assert [[capability, tool_name(capability)] for capability, _ in VECTORS["names"]] == VECTORS["names"]
    for given, expected in VECTORS["signatures"]:
        stated = {"description": given.get("description", ""), "examples": given.get("examples", [])}
        schemas = {"input_schema": given.get("inputSchema"), "output_schema": None, "confidence": None}
        signature = signature_of(CapabilityInfo(name="a.b", version="1.0.0", idempotent=False, **stated, **schemas))
        assert {part: getattr(signature, part) for part in expected} == expected


@pytest.fixture
def shop(mesh):
    capabilities = {
        "order.get": {"description": "Finds an order.", "input": ORDER, "handler": lambda input: input},
        "order.labels": lambda input, task: task.labels,
        "text.upper": {"input": str, "handler": str.upper},
    }
    mesh.serve("shop", capabilities=capabilities)


def test_a_tool_is_its_definition_and_runs_a_models_call(mesh, shop):
    tools = mesh.tools()
    definition = {"name": "order__get", "description": "Finds an order.", "parameters": ORDER}
    assert json.loads(json.dumps(tools))[0] == {**tools[0]} == definition
    assert tools[0].capability.name == "order.get"
    assert tools.call("order__get", '{"id": 9007199254740993}') == {"id": 9007199254740993}
    assert tools.call("order__get", '{"id": 1, "half": "\ud83d"}')["half"] == "\ud83d"
    assert copy.deepcopy(tools[2]).call({"input": "hi"}) == "HI"
    assert tools.call("order__labels", " ") == {}


async def test_filters_and_defaults(async_mesh, shop):
    async def names(**options):
        return [tool.name for tool in await async_mesh.tools(**options)]

    assert await names(only="order.*", except_=["order.get"]) == ["order__labels"]
    assert await names(only=[]) == []
    tools = await async_mesh.tools(labels={"by": "default"})
    assert await tools.call("order__labels", labels=None) == {"by": "default"}
    assert await tools[1].call(labels={"by": "call"}) == {"by": "call"}
    with pytest.raises(ReachError, match='tools has no option "version"'):
        await names(version="1")


def test_a_bad_call_says_what_to_send(mesh, shop):
    tools = mesh.tools()
    for name, args, reason, words in [
        ("order_get", {}, "UNKNOWN_CAPABILITY", 'the nearest is "order__get"'),
        ("order__get", '{"id":', "INVALID_INPUT", "are not JSON"),
        ("order__get", "[1]", "INVALID_INPUT", "are not an object"),
        ("order__get", {"id": "1"}, "INVALID_INPUT", "must be integer"),
        ("text__upper", {}, "INVALID_INPUT", 'lack "input"'),
    ]:
        with pytest.raises(ReachError, match=words) as refusal:
            tools.call(name, args)
        assert refusal.value.reason == reason


def test_tools_listed_in_a_handler_act_as_its_task_on_any_thread_until_it_ends(mesh, shop):
    kept = []

    def lead():
        kept.append(tools := mesh.tools())
        with ThreadPoolExecutor() as pool:
            return [[tool.name for tool in tools], pool.submit(tools.call, "order__labels").result()]

    mesh.serve("lead", capabilities={"lead": lead})
    labels = {"handed": "down"}
    assert mesh.call("lead", allow=["order.labels"], labels=labels) == [["order__labels"], labels]
    with pytest.raises(ReachError, match="has ended"):
        kept[0].call("order__labels")


def test_tools_listed_outside_act_as_the_task_that_calls_them(mesh, shop):
    tools = mesh.tools()
    mesh.serve("lead", capabilities={"lead": lambda: tools.call("order__labels")})
    assert mesh.call("lead", labels={"handed": "down"}) == {"handed": "down"}


def test_a_script_and_a_subscriber_are_offered_only_what_their_chain_allows(mesh, shop, url, namespace, monkeypatch):
    def names(mesh):
        return [tool.name for tool in mesh.tools()]

    heard = SimpleQueue()
    mesh.subscribe("asked", lambda notice: heard.put(names(mesh)))
    mesh.serve("lead", capabilities={"lead": lambda: mesh.publish("asked", None).id})
    mesh.call("lead", allow=["order.get"])
    assert heard.get(timeout=30) == ["order__get"]

    monkeypatch.setenv("REACH_TASK_ID", mesh.submit("lead", allow=["text.*"], delay=3600).id)
    with Mesh(url, namespace=namespace) as script:
        assert names(script) == ["text__upper"]


@pytest.mark.parametrize(
    ("make", "made"),
    [
        (lambda: "bare", "bare"),
        (lambda job: job, "the task"),
        (lambda task=None: task, "the task"),
        (lambda model="small": model, "small"),
        (partial(lambda model: model, model="large"), "large"),
        (lambda **settings: settings, {}),
    ],
)
def test_a_function_that_makes_an_agent_gets_the_task_only_if_it_asks_for_it(make, made):
    assert maker_of(make, (), "a function")("the task") == made


def test_a_function_that_needs_more_than_the_task_is_refused_before_any_task():
    with pytest.raises(ReachError, match=r"cannot be called.*'model'"):
        maker_of(lambda task, model: None, (), "a function")


def test_the_sdk_imports_no_adapter():
    code = "import sys, reach_mesh, reach_mesh.types; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "packages/python/src", text=True).split()
    assert "reach_mesh.types" in loaded
    assert [name for name in loaded if any(it in name for it in ("langchain", "crewai", "autogen"))] == []


async def test_find_ranks_what_fits_and_gives_nothing_otherwise(mesh, async_mesh, shop):
    def names(text, **options):
        return [found.capability for found in mesh.find(text, **options)]

    best, second = await async_mesh.find("find my order")
    assert (best.capability, best.description, best.input_schema) == ("order.get", "Finds an order.", ORDER)
    assert 1 >= best.score > second.score > 0
    assert names("find my order", limit=1) == ["order.get"]
    assert names("find my order", only="order.*", except_=["order.get"]) == ["order.labels"]
    assert names("find my order", only=[]) == names("zebra") == []
    for text, options, reason, words in [
        (" ", {}, "INVALID_ARGUMENT", None),
        ("half \ud83d", {}, "INVALID_ARGUMENT", "surrogate"),
        ("单" * 3000, {}, "TOO_LARGE", "9000 bytes"),
        ("order", {"limit": 0}, "INVALID_ARGUMENT", "from 1 to 100"),
        ("order", {"exclude": "a"}, "INVALID_ARGUMENT", 'no option "exclude"'),
    ]:
        with pytest.raises(ReachError, match=words) as refusal:
            names(text, **options)
        assert refusal.value.reason == reason


def test_find_in_a_handler_gives_only_what_its_task_may_call(mesh, shop):
    mesh.serve("lead", capabilities={"lead": lambda: [found.capability for found in mesh.find("find my order")]})
    assert mesh.call("lead", allow=["order.labels"]) == ["order.labels"]
