import os
from collections import Counter
from collections.abc import Iterable

from reach_mesh._context.transfer.files import Place, name_of, opened
from reach_mesh._context.transfer.format import blob_bytes
from reach_mesh._context.transfer.hub import Hub
from reach_mesh._context.transfer.read import Record, at_line, read_records
from reach_mesh._context.transfer.summaries import ImportSummary
from reach_mesh._protocol.errors import ReachError, from_failure
from reach_mesh._protocol.limits import FRAME_BYTES
from reach_mesh._values.enums import EnumNames
from reach_mesh._wire import transfer_pb2 as wire
from reach_mesh._wire.blob_pb2 import BlobService, FinishUploadRequest, StartUploadRequest, WriteChunkRequest
from reach_mesh._wire.task_pb2 import BlobRef
from reach_mesh._wire.transfer_pb2 import TransferService

_MAX_BATCH_ITEMS = 500
_outcomes: "EnumNames[str, wire.ImportOutcome.ValueType]" = EnumNames(wire.ImportOutcome)


def import_context(hub: Hub, source: Place, dry_run: bool) -> ImportSummary:
    """The file is read twice: the first time everything is checked, here and by the hub, and nothing is stored."""
    name = name_of(source) if isinstance(source, str | os.PathLike) else "the input"
    with opened(source) as file:
        outcome = "Nothing was stored."
        try:
            checked = _Pass(hub, name, check_only=True).run(read_records(name, file))
            outcome = "A part may be stored: importing the file again goes on from there."
            return checked if dry_run else _Pass(hub, name, check_only=False).run(read_records(name, file))
        except ReachError as error:
            raise ReachError(error.reason, f"{error}. {outcome}", retryable=error.retryable) from error.cause


class _Pass:
    """One reading of the file, which sends its records to the hub in order."""

    def __init__(self, hub: Hub, name: str, check_only: bool) -> None:
        self._hub = hub
        self._name = name
        self._check_only = check_only
        self._outcomes: Counter[int] = Counter()
        self._batch: list[Record] = []
        """Entries, or changes of the board `_project`."""
        self._batch_bytes = 0
        self._project = ""
        self._upload: FinishUploadRequest | None = None
        self._chunks = 0
        self._left = 0

    def run(self, records: Iterable[Record]) -> ImportSummary:
        trailer = wire.ExportTrailer()
        for record in records:
            line = record.line
            match line.WhichOneof("record"):
                case "blob":
                    self._start_blob(line.blob)
                case "chunk":
                    self._write_chunk(line.chunk)
                case "entry" | "change":
                    self._add(record)
                case "board":
                    self._flush()
                    self._project = line.board.project
                case "end":
                    self._flush()
                    trailer = line.end
        held = {field.name: getattr(trailer, field.name) for field in trailer.DESCRIPTOR.fields}
        return ImportSummary(**held, **{name: self._outcomes[_outcomes.number_of(name)] for name in _outcomes.names})

    def _add(self, record: Record) -> None:
        batch = self._batch
        full = len(batch) == _MAX_BATCH_ITEMS or self._batch_bytes + record.bytes > FRAME_BYTES
        if full or (batch and batch[0].line.HasField("entry") != record.line.HasField("entry")):
            self._flush()
        self._batch.append(record)
        self._batch_bytes += record.bytes

    def _flush(self) -> None:
        batch = self._batch
        if not batch:
            return
        self._batch, self._batch_bytes = [], 0
        answer: wire.ImportEntriesResponse | wire.ImportBoardChangesResponse
        if batch[0].line.HasField("entry"):
            entries = wire.ImportEntriesRequest(entries=[one.line.entry for one in batch], check_only=self._check_only)
            answer = self._hub.call(TransferService.import_entries, entries)
        else:
            changes = wire.ImportBoardChangesRequest(
                project=self._project, changes=[one.line.change for one in batch], check_only=self._check_only
            )
            answer = self._hub.call(TransferService.import_board_changes, changes)
        if answer.refusal.HasField("error"):
            raise at_line(self._name, batch[answer.refusal.index].number, from_failure(answer.refusal.error))
        self._outcomes.update(answer.outcomes)

    def _start_blob(self, blob: BlobRef) -> None:
        if self._check_only:
            return
        # A blob that no entry names is kept for only a while, so entries must not wait behind many uploads.
        self._batch_bytes += blob.size
        upload_id = self._hub.call(BlobService.start_upload, StartUploadRequest(blob=blob)).upload_id
        self._upload = FinishUploadRequest(upload_id=upload_id, blob_id=blob.id) if upload_id else None
        self._chunks, self._left = 0, blob_bytes(blob)
        self._finish_if_whole()

    def _write_chunk(self, data: bytes) -> None:
        if self._upload is None:
            return
        request = WriteChunkRequest(upload_id=self._upload.upload_id, number=self._chunks, data=data)
        self._hub.call(BlobService.write_chunk, request)
        self._chunks += 1
        self._left -= len(data)
        self._finish_if_whole()

    def _finish_if_whole(self) -> None:
        if self._upload is not None and not self._left:
            self._hub.call(BlobService.finish_upload, self._upload)
