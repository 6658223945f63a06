import hashlib
import struct
from collections.abc import Mapping

from reach_mesh._context.transfer.format import blob_bytes, blobs_of
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.limits import CHUNK_BYTES
from reach_mesh._protocol.names import quote
from reach_mesh._wire.board_pb2 import BoardChange
from reach_mesh._wire.context_pb2 import Entry
from reach_mesh._wire.task_pb2 import BlobRef
from reach_mesh._wire.transfer_pb2 import BoardRevision, ExportLine

_BITS = 2**27


class _Seen:
    """A Bloom filter, so that a file of any length is checked in 16 MiB. The hub refuses the little that gets past."""

    def __init__(self) -> None:
        self._bits = bytearray(_BITS // 8)

    def add(self, *name: object) -> None:
        for bit in self._bits_of(name):
            self._bits[bit >> 3] |= 1 << (bit & 7)

    def has(self, *name: object) -> bool:
        return all(self._bits[bit >> 3] & 1 << (bit & 7) for bit in self._bits_of(name))

    def _bits_of(self, name: object) -> list[int]:
        return [word % _BITS for word in struct.unpack_from("5I", hashlib.sha256(repr(name).encode()).digest())]


def _broken(fault: str) -> ReachError:
    return invalid(f"{fault}; export it again")


class Structure:
    """Checks that each record has what it needs before it. Checks of lines cannot, if another program wrote them."""

    def __init__(self) -> None:
        self._seen = _Seen()
        self._board = BoardRevision()
        self._reached = 0
        self._blob_id = ""
        self._left = 0
        self._hash = hashlib.sha256()

    def accept(self, line: ExportLine, counts: Mapping[str, int]) -> None:
        """`counts` are of the records so far."""
        kind, board = line.WhichOneof("record"), self._board
        if self._left and kind != "chunk":
            raise _broken(f"the blob {quote(self._blob_id)} lacks its last {self._left} bytes")
        if self._reached != board.revision and kind != "change":
            raise _broken(f"the board {quote(board.project)} has {self._reached} of its {board.revision} changes")
        match kind:
            case "board":
                self._board, self._reached = line.board, 0
            case "change":
                self._accept_change(line.change)
            case "blob":
                self._accept_blob(line.blob)
            case "chunk":
                if not self._left:
                    raise _broken("the chunk belongs to no blob")
                self._accept_chunk(line.chunk)
            case "entry":
                self._accept_entry(line.entry)
            case "end":
                for what, count in counts.items():
                    if (stated := getattr(line.end, what)) != count:
                        raise _broken(f"the trailer counts {stated} {what}, and the file has {count}")
            case _:
                raise _broken("the line holds no record")

    def _accept_change(self, change: BoardChange) -> None:
        project, key, version = self._board.project, change.key, change.version
        self._reached += 1
        if change.revision != self._reached or change.revision > self._board.revision:
            raise _broken(f"revision {change.revision} is not the next change of a board")
        if version != 1 and not self._seen.has("change", project, key, version - 1):
            raise _broken(f"version {version} of the key {quote(key)} does not follow version {version - 1}")
        self._seen.add("change", project, key, version)

    def _accept_blob(self, blob: BlobRef) -> None:
        self._seen.add("blob", blob.id, blob_bytes(blob))
        self._blob_id, self._left, self._hash = blob.id, blob_bytes(blob), hashlib.sha256()
        if not self._left:
            self._accept_chunk(b"")

    def _accept_chunk(self, data: bytes) -> None:
        expected = min(CHUNK_BYTES, self._left)
        if len(data) != expected:
            raise _broken(f"the chunk is {len(data)} bytes, and must be {expected}")
        self._hash.update(data)
        self._left -= expected
        if not self._left and self._hash.hexdigest() != self._blob_id:
            raise _broken(f"the bytes of the blob {quote(self._blob_id)} have another hash")

    def _accept_entry(self, entry: Entry) -> None:
        for parent in entry.parent_ids:
            if not self._seen.has("entry", parent):
                raise _broken(f"the entry {quote(entry.id)} comes without its parent {quote(parent)} before it")
        for blob in blobs_of(entry):
            if not self._seen.has("blob", blob.id, blob_bytes(blob)):
                raise _broken(f"the entry {quote(entry.id)} comes without its blob {quote(blob.id)} before it")
        self._seen.add("entry", entry.id)
