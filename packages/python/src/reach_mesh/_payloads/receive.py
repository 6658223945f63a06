from typing import Any, NamedTuple

from reach_mesh._connection.connection import Connection
from reach_mesh._payloads.blobs import Blobs
from reach_mesh._protocol.errors import Malformed, ReachError
from reach_mesh._runtime.loop import all_of
from reach_mesh._values.attachments import Attached, attach
from reach_mesh._values.file import File
from reach_mesh._values.json import JsonText, read_json
from reach_mesh._wire import task_pb2 as wire


class Role(NamedTuple):
    """What a payload is: its name in errors, and their reason if it is not JSON."""

    what: str
    malformed: Malformed


INPUT = Role("the input", "INVALID_INPUT")
OUTPUT = Role("the output", "INVALID_OUTPUT")
CONTENT = Role("the entry's content", "INVALID_ARGUMENT")


def names_blobs(payload: wire.Payload) -> bool:
    return payload.HasField("blob") or len(payload.attachments) > 0


def inline_json_of(payload: wire.Payload) -> str:
    """It is `null` for a payload that is absent, or whose text is in a blob."""
    return payload.json or "null"


async def fetch_payload(blobs: Blobs, role: Role, payload: wire.Payload, patience: float | None = None) -> JsonText:
    """Its text and its attachments, from wherever they are."""
    in_blob = payload.HasField("blob")
    refs = [one.blob for one in payload.attachments] + ([payload.blob.blob] if in_blob else [])
    contents = await all_of(*(blobs.download(ref, patience) for ref in refs))
    try:
        text = (
            payload.blob.prefix + contents.pop().decode() + payload.blob.suffix if in_blob else inline_json_of(payload)
        )
    except UnicodeDecodeError:
        message = f"{role.what} is in the blob {payload.blob.blob.id}, which is not UTF-8; send bytes as an attachment"
        raise ReachError(role.malformed, message) from None
    return JsonText(text, [_attached(one, data) for one, data in zip(payload.attachments, contents, strict=True)])


def _attached(one: wire.Attachment, data: bytes) -> Attached:
    if one.kind in (wire.ATTACHMENT_KIND_BYTES, wire.ATTACHMENT_KIND_BUFFER):
        return Attached(one.pointer, data)
    return Attached(
        one.pointer, File(data, one.name if one.kind == wire.ATTACHMENT_KIND_FILE else None, one.media_type)
    )


def show_payload(role: Role, written: JsonText) -> Any:
    """What the user is given. It is pure."""
    parsed = read_json(written.text, *role)
    return attach(role.what, parsed, written.attachments, role.malformed) if written.attachments else parsed


async def receive(connection: Connection, role: Role, payload: wire.Payload, patience: float | None = None) -> Any:
    if not names_blobs(payload):
        return read_json(inline_json_of(payload), *role)
    return show_payload(role, await fetch_payload(connection.blobs, role, payload, patience))
