"""What is checked before anything is sent. No mesh is needed."""

import copy
import json
import pickle
import random
from collections import namedtuple
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from types import MappingProxyType
from uuid import UUID

import pytest
from pydantic import BaseModel, Field

from reach_mesh import Budget, File, Mesh, ReachError
from reach_mesh._caller.draft import Draft
from reach_mesh._protocol.names import cut_error_text, new_id
from reach_mesh._values.attachments import attach
from reach_mesh._values.json import read_json, serialize


def written(value):
    return serialize("the input", value, "INVALID_INPUT")


def nested(levels, core=1):
    for level in range(levels):
        core = [core] if level % 2 else {"k": core}
    return core


@dataclass
class Point:
    x: int
    at: object = None


class Colour(Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([1, 1.0, 2**64 + 1, True, (), {}], "[1,1.0,18446744073709551617,true,[],{}]"),
        ({"é": "\udc80", 1: None}, '{"é":"\\udc80","1":null}'),
        (Point(1, datetime(2030, 1, 2, tzinfo=timezone.utc)), '{"x":1,"at":"2030-01-02T00:00:00+00:00"}'),
        ([Colour.RED, Decimal("0.10"), UUID(int=1)], '["red","0.10","00000000-0000-0000-0000-000000000001"]'),
        (MappingProxyType({"a": namedtuple("Pair", "a b")(1, 2)}), '{"a":[1,2]}'),
    ],
)
def test_a_value_is_written_alike_with_and_without_bytes_beside_it(value, text):
    assert written(value).text == text
    assert written([value, b""]).text == f"[{text},null]"


def cyclic():
    point = Point(1)
    point.at = [point]
    return point


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"rows": [{"tags": {"a"}}]}, 'the value at "/rows/0/tags" is of type set; make a sorted list of it'),
        (float("nan"), "the input is not JSON: it is nan, for which JSON has no number"),
        (Point(1, float("-inf")), '"/at" is -inf'),
        ((n for n in ()), "is of type generator; make a list of it"),
        (Point, "is of type type; send plain data"),
        ({(1, 2): 3}, "has a key of type tuple"),
        ({float("nan"): 3}, "has a key of type float"),
        (cyclic(), 'the value at "/at/0" holds itself'),
    ],
)
def test_what_is_not_json_is_refused_by_its_place(value, message):
    with pytest.raises(ReachError) as caught:
        Mesh().call("echo", value)
    assert message in caught.value.message
    assert caught.value.reason == "INVALID_INPUT"


class Section(BaseModel):
    parts: list["Section"] = []
    parent: "Section | None" = Field(default=None, exclude=True)
    note: object = None


@pytest.mark.parametrize("note", [None, b"scan"])
def test_a_model_whose_parts_refer_back_to_it_is_written_without_what_it_excludes(note):
    book = Section(note=note)
    book.parts = [Section(parent=book), Section(parent=book)]
    whole = written(book)
    assert json.loads(whole.text) == {"parts": [{"parts": [], "note": None}] * 2, "note": None}
    assert [one.data for one in whole.attachments] == ([note] if note else [])


@pytest.mark.parametrize("note", [None, b"scan"])
@pytest.mark.parametrize("through", ["its fields", "a list of its own"])
def test_a_model_that_holds_itself_is_refused(note, through):
    book = Section(note=[note])
    if through == "its fields":
        book.parts = [book, book]
    else:
        book.note += [book.note, book.note]
    with pytest.raises(ReachError, match=r"the input is not JSON: .*(Circular|holds itself)"):
        written(book)


@pytest.mark.parametrize("core", [1, b"", "[{" * 200, "]}" * 200, '\\"[[\\', '"]]"'])
def test_nesting_is_bounded_whatever_the_strings_hold(core):
    written([nested(127, core)] * 2)
    for levels in (129, 5000):
        with pytest.raises(ReachError, match="deeper than the limit of 128"):
            written([core, nested(levels - 1, core)])


@pytest.mark.parametrize("seed", range(3))
def test_bytes_come_back_to_their_places(seed):
    chance = random.Random(seed)

    def value(depth):
        members = range(chance.randrange(4) if depth else 0)
        return chance.choice(
            [
                lambda: [value(depth - 1) for _ in members],
                lambda: {chance.choice(["", "0", "~", "~1", "a/b", "é"]): value(depth - 1) for _ in members},
                lambda: chance.choice([None, "x", chance.randbytes(2), File(b"f", "name")]),
            ]
        )()

    for original in (value(5) for _ in range(100)):
        text = written(original)
        assert attach("it", json.loads(text.text), text.attachments, "INVALID_INPUT") == original


@pytest.mark.parametrize("pointer", ["/a", "/b/1", "/b/-1", "/c", "/s/0", "/a/x", "b"])
def test_an_attachment_must_stand_for_a_null(pointer):
    with pytest.raises(ReachError, match="where its JSON must have null"):
        attach("it", {"a": 1, "b": [None], "s": "x"}, [(pointer, b"")], "INVALID_INPUT")


@pytest.mark.parametrize("text", ["NaN", "{", "[" * 100_000])
def test_text_that_no_router_has_opened_is_read_strictly(text):
    with pytest.raises(ReachError, match="the output"):
        read_json(text, "the output", "INVALID_OUTPUT")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout_ms": 5}, 'no option "timeout_ms"; the nearest is "timeout", in seconds'),
        ({"orderingKey": "k"}, 'the nearest is "ordering_key"'),
        ({"timeout": "5s"}, "must be a number of seconds or a timedelta, from 0.001 to 315360000 seconds, not '5s'"),
        ({"timeout": 0}, "from 0.001"),
        ({"delay": timedelta(seconds=-1)}, "from 0 to"),
        ({"delay": float("nan")}, "not nan"),
        ({"max_attempts": True}, "a whole number from 1 to 100, not True"),
        ({"agent_tags": "gpu"}, "must be a list, not 'gpu'"),
        ({"priority": "urgent"}, "one of high, normal, low"),
        ({"labels": {"order": 123}}, 'the label "order" must be a string'),
        ({"ordering_key": "a\nb"}, "holds a control character"),
        ({"ordering_key": "翻" * 86}, "is 258 bytes"),
        ({"context": "an id\n"}, "is not an id"),
        ({"depends_on": [7]}, "a task's id or handle"),
        ({"budget": {"tokens": 1}}, "must be a Budget"),
        ({"budget": Budget(cost=0)}, 'option "cost" of a budget'),
        ({"allow": ["a.**.b"]}, "misplaced wildcard"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ReachError) as caught:
        Mesh().submit("echo", **options)
    assert message in caught.value.message


@pytest.mark.parametrize(("given", "ms"), [(1.1, 1100), (0.0011, 2), (0, 0), (timedelta(minutes=1), 60_000)])
def test_a_duration_is_never_cut_short(given, ms):
    spec = Draft("echo", None, {"delay": given}).spec
    assert (spec.HasField("delay_ms"), spec.delay_ms) == (True, ms)


def test_an_error_survives_a_copy_and_a_pickle():
    error = ReachError("NO_AGENT", "nobody", task_id="t", details=[1], cause=ReachError("TIMED_OUT", "slow"))
    for other in (copy.copy(error), pickle.loads(pickle.dumps(error))):
        assert (vars(other), str(other), other.cause.reason) == (vars(error), "nobody", "TIMED_OUT")


def test_a_long_error_is_cut_at_a_whole_character():
    cut = cut_error_text("翻" * 5000)
    assert 8189 < len(cut.encode()) <= 8192
    assert cut.endswith("翻... (cut: this error's text is 15000 bytes, and the limit is 8192)")


def test_ids_are_version_7_uuids():
    ids = {new_id() for _ in range(1000)}
    assert (len(ids), {UUID(id).version for id in ids}) == (1000, {7})
