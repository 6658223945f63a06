import hashlib
from typing import NamedTuple

from reach_mesh._payloads.blobs import Blobs
from reach_mesh._protocol.errors import Malformed, ReachError
from reach_mesh._protocol.limits import MAX_ATTACHMENTS, MAX_REFERENCE_BYTES, RouterLimits
from reach_mesh._protocol.names import byte_length, check_name, quote
from reach_mesh._runtime.loop import all_of
from reach_mesh._values.attachments import Attached
from reach_mesh._values.file import File
from reach_mesh._values.json import JsonText, compact, serialize
from reach_mesh._wire import task_pb2 as wire


def write_payload(what: str, value: object, limits: RouterLimits, malformed: Malformed) -> "str | Cargo":
    """Gives the JSON of a value that can travel inline. It is pure: what is too large is refused, not sent."""
    written = serialize(what, value, malformed)
    if not written.attachments and byte_length(written.text) <= limits.max_inline_payload_bytes:
        return written.text
    return Cargo(what, written, limits, malformed)


class Shipped(NamedTuple):
    payload: wire.Payload
    digest: str
    """Stands for the value in a default key: the same for the same value, whatever its salt. It is never JSON."""


class Cargo:
    """A value of which some or all must go to the hub first."""

    def __init__(self, what: str, value: JsonText, limits: RouterLimits, malformed: Malformed) -> None:
        self.value = value
        json_bytes = byte_length(value.text)
        self.bytes = value.size
        self._inline = json_bytes <= limits.max_inline_payload_bytes
        in_blobs = self.bytes - (json_bytes if self._inline else 0)
        if in_blobs > limits.max_payload_bytes:
            message = f"{what} is {in_blobs} bytes, and the limit is {limits.max_payload_bytes}"
            raise ReachError("TOO_LARGE", f"{message}; send it in smaller parts, or raise REACH_MAX_PAYLOAD_BYTES")
        if (count := len(value.attachments)) > MAX_ATTACHMENTS:
            message = f"{what} holds {count} files or runs of bytes, and the limit is {MAX_ATTACHMENTS}"
            raise ReachError("TOO_LARGE", f"{message}; put them in an archive, or send them in parts")
        self._attachments = [_describe(what, one, malformed) for one in value.attachments]
        # Routers count a little more. What they would refuse by far may not fit in a frame, and would end the stream.
        if (described := sum(one.ByteSize() for one in self._attachments)) > MAX_REFERENCE_BYTES:
            message = f"the names and places of the blobs in {what} take {described} bytes"
            raise ReachError("TOO_LARGE", f"{message}, and the limit is {MAX_REFERENCE_BYTES}; shorten them")

    async def ship(self, blobs: Blobs, patience: float | None = None, secret: bool = False) -> Shipped:
        """`secret` is as `Blobs.upload`'s."""
        text = self.value.text
        contents = [one.data for one in self.value.attachments] + ([] if self._inline else [text.encode()])
        refs = await all_of(*(blobs.upload(content, secret, patience) for content in contents))
        payload = wire.Payload(attachments=self._attachments)
        if self._inline:
            payload.json = text
        else:
            payload.blob.blob.CopyFrom(refs.pop())
            text = _lasting_id(payload.blob.blob)
        # Every SDK hashes the same text.
        digest = hashlib.sha256(text.encode())
        for one, ref in zip(payload.attachments, refs, strict=True):
            one.blob.CopyFrom(ref)
            described = {"pointer": one.pointer, "kind": one.kind, "mediaType": one.media_type, "name": one.name}
            digest.update(compact([described, _lasting_id(ref)]).encode())
        return Shipped(payload, f"#{digest.hexdigest()}")


def _lasting_id(blob: wire.BlobRef) -> str:
    return blob.unsalted_id or blob.id


def _describe(what: str, one: Attached, malformed: Malformed) -> wire.Attachment:
    pointer, value = one
    name, media_type = (value.name, value.media_type) if isinstance(value, File) else (None, "")
    if media_type:
        check_name(f"a media type in {what}", media_type)
    if name and "\0" in name:
        raise ReachError(malformed, f"the file name {quote(name)} in {what} holds a NUL")
    if isinstance(value, File):
        kind = wire.ATTACHMENT_KIND_BLOB if name is None else wire.ATTACHMENT_KIND_FILE
    else:
        kind = wire.ATTACHMENT_KIND_BUFFER
    try:
        return wire.Attachment(pointer=pointer, kind=kind, media_type=media_type, name=name or "")
    except ValueError:
        message = f"the name or place of the bytes at {quote(pointer)} in {what} holds half of a surrogate pair"
        raise ReachError(malformed, f"{message}; use text that UTF-8 can hold") from None
