import json
from collections.abc import Iterator
from typing import IO, NamedTuple

from reach_mesh._context.transfer.format import WANTED, Lines, check_header
from reach_mesh._context.transfer.structure import Structure
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._wire.transfer_pb2 import ExportLine

_MAX_LINE_BYTES = 8 * 1024 * 1024
"""The largest entry fits, with every character escaped."""


class Record(NamedTuple):
    line: ExportLine
    number: int
    """Of its line, from 1, as an editor counts."""
    bytes: int


def at_line(name: str, number: int, error: ReachError) -> ReachError:
    return ReachError(error.reason, f"line {number} of {name}: {error}", retryable=error.retryable)


def read_records(name: str, file: IO[bytes]) -> Iterator[Record]:
    """Yields the records after the header, each once it is checked, and raises unless the trailer is the last."""
    lines, structure = Lines(), Structure()
    begun = ended = False
    number = 0
    file.seek(0)
    while raw := file.readline(_MAX_LINE_BYTES + 2):
        number += 1
        try:
            if not (text := _text_of(raw)):
                continue
            if ended:
                raise invalid("there is more after the export's trailer; import each export by itself")
            if not begun:
                check_header(_parse(text, "is no export"))
                begun = True
                continue
            line = lines.read(_parse(text, "was cut short or edited"))
            structure.accept(line, lines.counts)
        except ReachError as error:
            raise at_line(name, number, error) from None
        ended = line.HasField("end")
        yield Record(line, number, len(raw))
    if not begun:
        raise invalid(f"{name} is empty; {WANTED}")
    if not ended:
        cut = invalid("the file ends here, with no trailer, so it was cut short; copy or export it again")
        raise at_line(name, number, cut)


def _text_of(raw: bytes) -> str:
    if len(raw.removesuffix(b"\n")) > _MAX_LINE_BYTES:
        raise invalid(f"the line is over {_MAX_LINE_BYTES} bytes, as none in an export is; {WANTED}")
    try:
        if b"\0" not in raw:
            return raw.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        pass
    raise invalid(
        'the line is not UTF-8 text: the file may be UTF-16, as from PowerShell\'s ">", or compressed, or cut short; '
        'export it again with "--out FILE"'
    )


def _parse(text: str, cause: str) -> object:
    try:
        return json.loads(text, parse_float=_number)
    except (ValueError, RecursionError) as error:
        rule = "an export has one JSON object on each line, and each line ends in LF or CRLF"
        raise invalid(f"the line is not JSON ({error}), so the file {cause} or was reformatted; {rule}") from None


def _number(text: str) -> float:
    """To a check, as to JavaScript, 1.0 is 1."""
    value = float(text)
    return int(value) if value.is_integer() else value
