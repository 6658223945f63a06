"""The lines of an export file, which docs/export.md describes."""

import hashlib
import json
from typing import Any

from google.protobuf import json_format

from reach_mesh._protocol.errors import invalid
from reach_mesh._protocol.limits import SALT_BYTES
from reach_mesh._values.json import compact
from reach_mesh._wire.context_pb2 import Entry
from reach_mesh._wire.task_pb2 import BlobRef
from reach_mesh._wire.transfer_pb2 import ExportLine

_FORMAT = "agent-reach-context"
_VERSION = 1
_CHECK_DIGITS = 16
_COUNTED = {"entry": "entries", "blob": "blobs", "board": "boards", "change": "board_changes"}

HEADER = compact({"format": _FORMAT, "version": _VERSION})
WANTED = 'give a file from "reach context export"'


def check_header(header: object) -> None:
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise invalid(f"this is not the header of an export, {HEADER}; {WANTED}")
    version = header.get("version")
    if version != _VERSION:
        step = "upgrade Agent-Reach" if isinstance(version, int) and version > _VERSION else "export it again"
        given = json.dumps(version)[:40]
        raise invalid(
            f"the file is in version {given} of the format, and this release reads version {_VERSION}; {step}"
        )


def blob_bytes(blob: BlobRef) -> int:
    """All that the hub keeps of it."""
    return blob.size + (SALT_BYTES if blob.unsalted_id else 0)


def blobs_of(entry: Entry) -> list[BlobRef]:
    content = entry.content
    return ([content.blob.blob] if content.HasField("blob") else []) + [one.blob for one in content.attachments]


class Lines:
    """Writes or reads the lines after the header, in order, and counts what they hold."""

    def __init__(self) -> None:
        self.counts = dict.fromkeys([*_COUNTED.values(), "placeholders"], 0)
        self._check = ""

    def write(self, line: ExportLine) -> bytes:
        record = json_format.MessageToDict(line)
        return f"{compact({**record, 'check': self._advance(line, record)})}\n".encode()

    def read(self, record: Any) -> ExportLine:
        try:
            if not isinstance(record, dict):
                raise TypeError("it is not an object")
            line = json_format.ParseDict(record, ExportLine())
        # protobuf's C code raises SystemError for a member whose name has half of a surrogate pair.
        except (json_format.ParseError, TypeError, SystemError) as error:
            cause = error.__cause__ if isinstance(error, SystemError) else error
            fault = str(cause).partition("\n")[0][:200].encode(errors="backslashreplace").decode()
            raise invalid(f"the line is no part of an export ({fault}); export it again") from None
        record.pop("check", None)
        if line.check != self._advance(line, record):
            raise invalid(
                "the line does not match its check, so it was edited, or the line before it is missing or out of "
                "place; import the file as it was exported"
            )
        return line

    def _advance(self, line: ExportLine, record: dict[str, Any]) -> str:
        """Each check covers the one before, which is what names the first line that was changed, added or lost."""
        if counted := _COUNTED.get(line.WhichOneof("record") or ""):
            self.counts[counted] += 1
        self.counts["placeholders"] += line.entry.hidden
        # Of the value and not its spelling, so that a tool may change spaces, escapes and the order of keys.
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        self._check = hashlib.sha256((self._check + text).encode(errors="replace")).hexdigest()[:_CHECK_DIGITS]
        return self._check
