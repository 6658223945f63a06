import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

import pytest
from agent_scenes import failure_of, outcomes
from pydantic import AnyUrl, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, field_validator

from reach_mesh import File, MeshAgent
from reach_mesh._agent.card import build_capability

if TYPE_CHECKING:
    from reach_mesh import Task


class Order(BaseModel):
    order_id: int = Field(alias="orderId")
    size: Literal["s", "l"] = "s"

    @field_validator("order_id")
    @classmethod
    def is_even(cls, value):
        assert value % 2 == 0, "it must be even"
        return value


class Secretive(Order):
    margin: float = 0.4


@dataclass
class Point:
    x: float
    y: float = 0


class Leg(TypedDict, total=False):
    to: Point


class Route(TypedDict):
    """Where to go."""

    legs: list[Leg] | None


def card_of(handler, **options):
    message, _ = build_capability("c", {"handler": handler, **options})
    return message, *(json.loads(text or "null") for text in (message.input_schema_json, message.output_schema_json))


def test_annotations_and_the_docstring_make_the_card():
    def plan(input: "Route", task: "Task") -> list[int]:
        """Plans a route.

        It is quick.
        """

    message, input, output = card_of(plan)
    assert message.description == "Plans a route.\n\nIt is quick."
    assert (input["required"], input["description"]) == (["legs"], "Where to go.")
    assert "required" not in input["$defs"]["Leg"]
    assert output == {"type": "array", "items": {"type": "integer"}}

    message, input, output = card_of(plan, description="", input={"type": "object"}, output=Any, examples=[Point(1)])
    assert (message.description, input, output) == ("", {"type": "object"}, None)
    assert message.examples_json == ['{"x":1,"y":0}']
    assert card_of(lambda input: input)[1:] == (None, None)


def test_a_secret_is_marked_for_the_audit_log():
    assert card_of(max, input=SecretStr)[1]["x-sensitive"] is True


def test_a_handler_gets_its_types_and_gives_only_the_fields_that_it_declares(mesh):
    def place(order: Order) -> Order:
        return Secretive(orderId=order.order_id + 2, size=order.size)

    async def walk(route: Route) -> Point:
        return {"x": route["legs"][0]["to"].x}

    mesh.serve("worker", capabilities={"place": place, "walk": walk})
    assert mesh.call("place", {"orderId": 2**64}) == {"orderId": 2**64 + 2, "size": "s"}
    assert mesh.call("place", Order(orderId=2, size="l")) == {"orderId": 4, "size": "l"}
    assert mesh.call("walk", {"legs": [{"to": {"x": 1.5}}]}) == {"x": 1.5, "y": 0}


def test_what_does_not_fit_is_named_and_not_retried(mesh):
    def place(order: Order) -> list[Order]:
        return [{"orderId": "a secret"}]

    mesh.serve("worker", capabilities={"place": place})
    assert "input.orderId is required" in failure_of(mesh.submit, "place", {}).message
    for order_id, reason, message in [
        (1, "INVALID_INPUT", "input.orderId: Assertion failed, it must be even"),
        (2, "INVALID_OUTPUT", "output[0].orderId: Input should be a valid integer"),
    ]:
        handle = mesh.submit("place", {"orderId": order_id})
        error = failure_of(handle.result)
        assert (error.reason, outcomes(handle)) == (reason, ["failed"])
        assert message in error.message
        assert "a secret" not in error.message


class Trimmed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    code: str = Field(max_length=2)


class Lenient(BaseModel):
    at: datetime
    took: timedelta
    url: AnyUrl
    word: str = Field(pattern=r"^(?P<all>\w+)$")
    price: float = Field(multiple_of=0.01)
    tags: Annotated[list[str], BeforeValidator(lambda it: it.split(",") if isinstance(it, str) else it)]
    trimmed: Trimmed


def test_the_router_refuses_nothing_that_the_types_own_rules_accept(mesh):
    def echo(input: Lenient) -> Lenient:
        return input

    mesh.serve("worker", capabilities={"echo": echo})
    same = {"at": "2030-01-02T03:04:05", "took": "-PT1.5S", "word": "翻译", "price": 0.07}
    output = mesh.call("echo", {**same, "url": "https://example.org/é", "tags": "a,b", "trimmed": {"code": " ab "}})
    assert output == {**same, "url": "https://example.org/%C3%A9", "tags": ["a", "b"], "trimmed": {"code": "ab"}}


class Scan(BaseModel):
    model_config = ConfigDict(strict=True)
    page: File
    raw: bytes
    at: datetime


def test_files_and_bytes_pass_through_a_model(mesh):
    def flip(scan: Scan) -> Scan:
        return scan.model_copy(update={"raw": scan.raw[::-1]})

    mesh.serve("worker", capabilities={"flip": flip})
    scan = {"page": File(b"\x89PNG", "a.png", "image/png"), "raw": b"\xff\0", "at": "2030-01-02T03:04:05Z"}
    assert mesh.call("flip", scan) == {**scan, "raw": b"\0\xff"}


def test_the_agent_applies_a_json_schema_to_what_routers_do_not_open(mesh):
    def named(**properties):
        return {"type": "object", "required": ["name"], "properties": properties}

    definition = {"input": named(data={"type": "string"}), "output": named(name={"maxLength": 3})}
    mesh.serve("worker", capabilities={"echo": {"handler": lambda input: input, **definition}})
    assert mesh.call("echo", {"name": "a", "data": b"x"}) == {"name": "a", "data": b"x"}
    missing = failure_of(mesh.call, "echo", {"data": b"x"})
    assert (missing.reason, missing.message) == (
        "INVALID_INPUT",
        "the input does not fit its schema: input.name is required",
    )
    long = failure_of(mesh.call, "echo", {"name": "x" * 600_000})
    assert (long.reason, long.message.split(": ")[1]) == ("INVALID_OUTPUT", 'output.name must fit {"maxLength":3}')


def unresolved(input: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("handler", "options", "message"),
    [
        (max, {"input": {"text": str}}, "looks like a list of fields"),
        (max, {"output": {"text": {"type": "string"}}}, "looks like a list of fields"),
        (max, {"input": "Order"}, "is a string"),
        (max, {"input": json.JSONDecoder}, "use one that Pydantic knows, or Any"),
        (unresolved, {}, "the input annotation of capability \"c\" cannot be resolved (name 'Missing'"),
    ],
)
def test_a_schema_that_cannot_be_used_is_named(handler, options, message):
    assert message in failure_of(card_of, handler, **options).message


def test_an_option_that_is_none_leaves_that_of_the_definition_which_it_decorates():
    agent = MeshAgent("worker")
    definition = {"handler": lambda input: input, "input": {"type": "integer"}, "description": "Its own."}
    agent.capability("count", input=None, description="Another.")(definition)
    offered = agent.capabilities["count"]
    assert (offered["input"], offered["description"]) == ({"type": "integer"}, "Another.")
