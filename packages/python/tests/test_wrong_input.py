"""Fed spoilt input, a parser gives a result or a clear error. HUNT and SEED are as in test/inputs."""

import io
import json
import os
import random
import re
import time

import pytest

from reach_mesh import ReachError
from reach_mesh._connection.settings import read_settings
from reach_mesh._context.transfer.format import HEADER, Lines
from reach_mesh._context.transfer.read import read_records
from reach_mesh._protocol.names import check_pattern
from reach_mesh._tools.name import tool_name
from reach_mesh._values.attachments import attach
from reach_mesh._values.json import read_json, serialize
from reach_mesh._values.trace_context import trace_context_message
from reach_mesh._wire.transfer_pb2 import ExportLine

RUNS = round(300 * float(os.environ.get("HUNT") or 1))
SEED = int(os.environ.get("SEED") or (time.time() if os.environ.get("HUNT") else 1))

ODD_TEXTS = [
    *"\0\n \ufeff\ud800😀٣²\"'\\/%.*:,=@~-{}[]",
    *["", "**", "\\ud800", "\\u0000", "-1", "1.5", "1e400", "NaN", "null", "9" * 5000, "x" * 300, "[" * 2000],
]
ODD_VALUES = [None, True, -1, 0.5, 2**64, 1e308, [], {}, [None], [[]], {"": None}, *ODD_TEXTS]


def spoil_text(chance, text):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at, odd = chance.randrange(len(pieces)), chance.choice(ODD_TEXTS)
        pieces[at] = chance.choice([odd, pieces[at] + odd, pieces[at] * 2, chance.choice(pieces)])
    return "".join(pieces)[: chance.choice([None] * 9 + [chance.randrange(len(text))])]


def spoil_value(chance, value):
    if not isinstance(value, dict) or not value or chance.random() < 0.15:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value))
    return {**value, chance.choice([key] * 9 + [chance.choice(ODD_TEXTS)]): spoil_value(chance, value[key])}


def spoil(chance, text):
    """A line of JSON mostly stays JSON."""
    lines = text.split("\n")
    at = chance.randrange(len(lines))
    as_value = lines[at].startswith("{") and chance.random() < 0.7
    lines[at] = json.dumps(spoil_value(chance, json.loads(lines[at]))) if as_value else spoil_text(chance, lines[at])
    return "\n".join(lines)


def an_export():
    change = {"key": "k", "value_json": "1", "version": 1, "revision": 1}
    entry = {"id": "a", "type": "note", "content": {"json": "{}"}, "tags": ["t"], "retention": 3}
    end = {"entries": 1, "boards": 1, "board_changes": 1}
    records = [{"board": {"project": "p", "revision": 1}}, {"change": change}, {"entry": entry}, {"end": end}]
    lines = Lines()
    return HEADER + "\n" + b"".join(lines.write(ExportLine(**record)) for record in records).decode().strip()


def read_export(text):
    assert len(list(read_records("f", io.BytesIO(text.encode(errors="surrogatepass"))))) == 4


def read_options(text):
    url, token, namespace, *_ = [*text.split("\n"), "t", "n"]
    assert read_settings(url, {"token": token, "namespace": namespace, "tls": False}).addresses


def read_and_write(text):
    value = read_json(text)
    assert read_json(serialize("it", value, "INVALID_INPUT").text) == value


def place_attachment(pointer):
    assert "b'x'" in repr(attach("it", {"a/b": [None, {"c": None}], "s": "text"}, [(pointer, b"x")], "INVALID_INPUT"))


def pass_span_on(text):
    span = trace_context_message(dict(zip(["traceparent", "tracestate"], text.split("\n"), strict=False)))
    assert span is None or span.ByteSize() < 1100


def name_tool(text):
    # A capability's name has come over the wire, as UTF-8.
    assert re.fullmatch(r"[A-Za-z][\w-]{0,63}", tool_name(text.encode(errors="replace").decode()), re.ASCII)


REFUSING = {
    "an export": (an_export(), read_export),
    "settings": ("a.example:8478, [::1]:1\ntoken\nnamespace", read_options),
    "JSON": ('{"a":[1.5,-2e3,12345678901234567890,true,null],"b":{"c":"x\\u00e9 译"}}', read_and_write),
    "a pattern": ("order.*.paid.**", lambda text: check_pattern("it", text)),
    "an attachment's pointer": ("/a~1b/1/c", place_attachment),
}
LENIENT = {
    "a trace context": (f"00-{'a1' * 16}-{'b2' * 8}-01\nvendor=1,other=2", pass_span_on),
    "a tool's name": ("order.create-2", name_tool),
}


@pytest.mark.parametrize("name", [*REFUSING, *LENIENT])
def test_wrong_input_gets_a_clear_error(name):
    valid, parse = (REFUSING | LENIENT)[name]
    parse(valid)
    chance = random.Random(SEED)
    refusals = 0
    for _ in range(RUNS):
        text = spoil(chance, valid)
        try:
            parse(text)
        except ReachError as error:
            assert error.reason in {"INVALID_ARGUMENT", "INVALID_INPUT", "TOO_LARGE"}, (SEED, text)
            # It can be printed, and does not repeat all of a long input.
            assert 10 < len(str(error).encode()) < 2500, (SEED, text)
            refusals += 1
        except Exception as error:
            raise AssertionError(f"seed {SEED}: {text[:2000]!r}") from error
    assert (refusals > 0) == (name in REFUSING)
