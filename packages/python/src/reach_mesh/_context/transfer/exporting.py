import uuid
from collections.abc import Generator, Iterator
from contextlib import closing

from reach_mesh._context.transfer.files import Place, write_to
from reach_mesh._context.transfer.format import HEADER, Lines, blob_bytes, blobs_of
from reach_mesh._context.transfer.hub import Hub
from reach_mesh._context.transfer.summaries import ExportSummary
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import CHUNK_BYTES
from reach_mesh._protocol.names import quote
from reach_mesh._wire import transfer_pb2 as wire
from reach_mesh._wire.blob_pb2 import BlobService, ReadChunkRequest
from reach_mesh._wire.board_pb2 import BoardService, WatchBoardRequest
from reach_mesh._wire.context_pb2 import Entry
from reach_mesh._wire.transfer_pb2 import ExportLine, TransferService

_MAX_REMEMBERED_BLOBS = 100_000
"""Past this many, a blob that entries share may be written again, which costs room and nothing else."""


def export_context(hub: Hub, destination: Place, project: str, ids: list[str]) -> ExportSummary:
    lines = Lines()

    def records() -> Generator[ExportLine, None, None]:
        # Boards first, so that the entries which their values name are old enough to be in the plan.
        if not ids:
            yield from _board_records(hub, project)
        yield from _entry_records(hub, project, ids)
        hub.raise_if_given_up()
        yield ExportLine(end=wire.ExportTrailer(**lines.counts))

    def text(records: Iterator[ExportLine]) -> Iterator[bytes]:
        # An export that is refused writes nothing.
        first = lines.write(next(records))
        yield f"{HEADER}\n".encode() + first
        yield from map(lines.write, records)

    with closing(records()) as all_records:
        write_to(destination, text(all_records))
    return ExportSummary(**lines.counts)


def _board_records(hub: Hub, project: str) -> Iterator[ExportLine]:
    request = wire.ListBoardsRequest(project=project)
    while boards := hub.call(TransferService.list_boards, request).boards:
        for board in boards:
            yield ExportLine(board=board)
            yield from _change_records(hub, board)
        request.after_project = boards[-1].project


def _change_records(hub: Hub, board: wire.BoardRevision) -> Iterator[ExportLine]:
    request = WatchBoardRequest(project=board.project)
    with hub.stream(BoardService.watch_board, request) as frames:
        for frame in frames:
            hub.raise_if_given_up()
            for change in frame.changes:
                yield ExportLine(change=change)
                request.after_revision = change.revision
                if change.revision == board.revision:
                    return


def _entry_records(hub: Hub, project: str, ids: list[str]) -> Iterator[ExportLine]:
    export_id = str(uuid.uuid4())
    plan = wire.PlanExportRequest(export_id=export_id, project=project, ids=ids)
    request = wire.ReadExportRequest(export_id=export_id)
    written_blobs: set[str] = set()
    try:
        while not hub.call(TransferService.plan_export, plan).planned:
            pass
        while True:
            part = hub.call(TransferService.read_export, request)
            for entry in part.entries:
                yield from _blob_records(hub, entry, written_blobs)
                yield ExportLine(entry=entry)
            if not part.next:
                return
            request.after = part.next
    finally:
        # The hub drops the plan by itself if this does not arrive.
        hub.call_if_there(TransferService.end_export, wire.EndExportRequest(export_id=export_id))


def _blob_records(hub: Hub, entry: Entry, written: set[str]) -> Iterator[ExportLine]:
    for blob in blobs_of(entry):
        if blob.id in written:
            continue
        if len(written) == _MAX_REMEMBERED_BLOBS:
            written.clear()
        written.add(blob.id)
        yield ExportLine(blob=blob)
        for number in range(-(-blob_bytes(blob) // CHUNK_BYTES)):
            try:
                chunk = hub.call(BlobService.read_chunk, ReadChunkRequest(blob_id=blob.id, number=number))
            except ReachError as cause:
                if cause.reason != "NOT_FOUND":
                    raise
                message = f"the entry {quote(entry.id)} was erased or removed while its content was being read"
                raise ReachError("NOT_FOUND", f"{message}; export again", retryable=True) from cause
            yield ExportLine(chunk=chunk.data)
