import { randomUUID } from "node:crypto";
import type { Writable } from "node:stream";
import { blobsOf, chunkBytes, frameBytes, hasReason, quote, ReachError } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { BoardService } from "@agent-reach/protocol/board";
import type { Entry } from "@agent-reach/protocol/context";
import { type BoardRevision, TransferService } from "@agent-reach/protocol/transfer";
import type { Connection, RequestOptions } from "../../connection/connection.ts";
import type { ExportOptions, ExportSummary } from "../transfer.ts";
import { writeTo } from "./files.ts";
import { blobBytes, header, Lines, type RecordInit } from "./format.ts";

/** Long enough for a hub to restart, since starting over can cost far more. */
export const patienceMs = 30_000;
/** Past this many, a blob that entries share may be written again, which costs room and nothing else. */
const maxRememberedBlobs = 100_000;

type Records = AsyncGenerator<RecordInit, void>;

export async function exportContext(
  connection: Connection,
  destination: string | Writable,
  { project, ids, signal }: ExportOptions,
): Promise<ExportSummary> {
  const calls = { principal: connection.reader(), signal, patienceMs };
  const lines = new Lines();

  async function* records(): Records {
    // Boards first, so that the entries which their values name are old enough to be in the plan.
    if (!ids) yield* boardRecords(connection, calls, project);
    yield* entryRecords(connection, calls, { exportId: randomUUID(), project, ids: ids?.slice() });
    yield { case: "end", value: lines.summary };
  }
  async function* text(): AsyncGenerator<string, void> {
    let gathered = header;
    for await (const record of records()) {
      gathered += lines.write(record);
      if (gathered.length < frameBytes && record.case !== "end") continue;
      yield gathered;
      gathered = "";
    }
  }
  await writeTo(destination, text());
  return lines.summary;
}

async function* boardRecords(connection: Connection, calls: RequestOptions, project: string | undefined): Records {
  for (let afterProject: string | undefined = ""; afterProject !== undefined; ) {
    const part: { boards: BoardRevision[] } = await connection.unary(
      TransferService.method.listBoards,
      { project, afterProject },
      calls,
    );
    for (const board of part.boards) {
      yield { case: "board", value: board };
      yield* changeRecords(connection, calls, board);
    }
    afterProject = part.boards.at(-1)?.project;
  }
}

async function* changeRecords(connection: Connection, calls: RequestOptions, board: BoardRevision): Records {
  let afterRevision = 0n;
  const request = () => ({ project: board.project, afterRevision });
  for await (const { changes } of connection.stream(BoardService.method.watchBoard, request, calls)) {
    for (const change of changes) {
      yield { case: "change", value: change };
      afterRevision = change.revision;
      if (afterRevision === board.revision) return;
    }
  }
}

async function* entryRecords(
  connection: Connection,
  calls: RequestOptions,
  scope: { exportId: string; project: string | undefined; ids: string[] | undefined },
): Records {
  const { exportId } = scope;
  const writtenBlobs = new Set<string>();
  try {
    while (!(await connection.unary(TransferService.method.planExport, scope, calls)).planned);
    let after = 0n;
    do {
      const { entries, next } = await connection.unary(TransferService.method.readExport, { exportId, after }, calls);
      for (const entry of entries) {
        yield* blobRecords(connection, calls, entry, writtenBlobs);
        yield { case: "entry", value: entry };
      }
      after = next;
    } while (after !== 0n);
  } finally {
    // The hub drops the plan by itself if this does not arrive.
    await connection
      .unary(TransferService.method.endExport, { exportId }, { principal: calls.principal, patienceMs: 0 })
      .catch(() => {});
  }
}

async function* blobRecords(
  connection: Connection,
  calls: RequestOptions,
  entry: Entry,
  written: Set<string>,
): Records {
  for (const blob of entry.content ? blobsOf(entry.content) : []) {
    if (written.has(blob.id)) continue;
    if (written.size === maxRememberedBlobs) written.clear();
    written.add(blob.id);
    yield { case: "blob", value: blob };
    for (let number = 0; number * chunkBytes < blobBytes(blob); number++) {
      const chunk = connection.unary(BlobService.method.readChunk, { blobId: blob.id, number }, calls);
      const { data } = await chunk.catch((cause) => {
        if (!hasReason(cause, "NOT_FOUND")) throw cause;
        const message = `the entry ${quote(entry.id)} was erased or removed while its content was being read; export again`;
        throw new ReachError("NOT_FOUND", message, { cause, retryable: true });
      });
      yield { case: "chunk", value: data };
    }
  }
}
