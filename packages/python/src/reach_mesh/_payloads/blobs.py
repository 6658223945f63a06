import asyncio
import hashlib
import os
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from reach_mesh._connection.current_task import current_task
from reach_mesh._protocol.errors import ReachError
from reach_mesh._protocol.limits import CHUNK_BYTES, SALT_BYTES
from reach_mesh._runtime.loop import all_of
from reach_mesh._wire import blob_pb2 as wire
from reach_mesh._wire.blob_pb2 import BlobService
from reach_mesh._wire.pool import Method, Request, Response
from reach_mesh._wire.task_pb2 import BlobRef

if TYPE_CHECKING:
    from reach_mesh._connection.connection import Connection

_MAX_CALLS = 3
"""Of one connection, however many blobs it moves: it bounds what the router and the hub hold on its behalf."""


def _id_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Blobs:
    """Moves blobs to and from the hub, a few chunks at a time. After a break, a transfer goes on from where it was."""

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection
        self._turns = asyncio.Semaphore(_MAX_CALLS)

    async def upload(self, content: bytes, secret: bool, patience: float | None) -> BlobRef:
        """One that is `secret` is salted, so that nobody can find it by guessing what it holds."""
        data = os.urandom(SALT_BYTES) + content if secret else content
        blob = BlobRef(id=_id_of(data), size=len(content), unsalted_id=_id_of(content) if secret else "")
        upload_id = (await self._call(BlobService.start_upload, wire.StartUploadRequest(blob=blob), patience)).upload_id
        if not upload_id:
            return blob

        async def write(number: int) -> None:
            chunk = data[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES]
            request = wire.WriteChunkRequest(upload_id=upload_id, number=number, data=chunk)
            await self._call(BlobService.write_chunk, request, patience)

        await _each_chunk(len(data), write)
        finish = wire.FinishUploadRequest(upload_id=upload_id, blob_id=blob.id)
        await self._call(BlobService.finish_upload, finish, patience)
        return blob

    async def download(self, blob: BlobRef, patience: float | None) -> bytes:
        salt = SALT_BYTES if blob.unsalted_id else 0
        chunks: dict[int, bytes] = {}

        async def read(number: int) -> None:
            request = wire.ReadChunkRequest(blob_id=blob.id, number=number)
            data = (await self._call(BlobService.read_chunk, request, patience)).data
            chunks[number] = data if number else data[salt:]

        await _each_chunk(blob.size + salt, read)
        return b"".join(chunks[number] for number in range(len(chunks)))

    async def _call(self, method: Method[Request, Response], request: Request, patience: float | None) -> Response:
        """It waits out an outage without its turn, so that a patient transfer does not hold up another's failure."""
        connection = self._connection
        task = current_task(connection.namespace)
        # A handler is not parked while it waits for its turn or for the hub either.
        end_errand = task.begin_errand() if task else None
        failing_since, failures = 0.0, 0
        try:
            while True:
                try:
                    async with self._turns:
                        return await connection.unary(method, request, patience=0)
                except ReachError as error:
                    failing_since = failing_since or time.monotonic()
                    allowed = connection.context_patience() if patience is None else patience
                    if error.reason != "UNAVAILABLE" or time.monotonic() - failing_since >= allowed:
                        raise
                failures += 1
                await connection.pause(connection.retry_delay(failures))
        finally:
            if end_errand:
                end_errand()


async def _each_chunk(size: int, move: Callable[[int], Awaitable[None]]) -> None:
    count = -(-size // CHUNK_BYTES)
    numbers = iter(range(count))

    async def lane() -> None:
        for number in numbers:
            await move(number)

    await all_of(*(lane() for _ in range(min(count, _MAX_CALLS))))
