import { frameBytes, fromFailure, messageOf, toFailure } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import type { BoardChange } from "@agent-reach/protocol/board";
import type { Entry } from "@agent-reach/protocol/context";
import type { BlobRef } from "@agent-reach/protocol/task";
import { ImportOutcome, TransferService } from "@agent-reach/protocol/transfer";
import type { Connection, RequestOptions } from "../../connection/connection.ts";
import { EnumNames } from "../../values/enums.ts";
import type { ImportOptions, ImportSummary } from "../transfer.ts";
import { patienceMs } from "./export.ts";
import { openSource } from "./files.ts";
import { blobBytes } from "./format.ts";
import { atLine, type ReadRecord, readRecords } from "./read.ts";

const maxBatchItems = 500;
const outcomeNames = new EnumNames<"added" | "unchanged" | "filled" | "erased" | "uncompared">(ImportOutcome);

/** The file is read twice: the first time everything is checked, here and by the hub, and nothing is stored. */
export async function importContext(
  connection: Connection,
  source: string | AsyncIterable<Uint8Array | string>,
  { dryRun, signal }: ImportOptions,
): Promise<ImportSummary> {
  const name = typeof source === "string" ? JSON.stringify(source) : "the input";
  const calls = { principal: connection.author({}), signal, patienceMs };
  const file = await openSource(source);
  const pass = (checkOnly: boolean) => new Pass(connection, calls, name, checkOnly).run(readRecords(name, file));
  const failure = (outcome: string) => (error: unknown) => {
    throw fromFailure({ ...toFailure(error), message: `${messageOf(error)}. ${outcome}` });
  };
  try {
    const checked = await pass(true).catch(failure("Nothing was stored."));
    if (dryRun) return checked;
    return await pass(false).catch(failure("A part may be stored: importing the file again goes on from there."));
  } finally {
    await file.close();
  }
}

/** One reading of the file, which sends its records to the hub in order. */
class Pass {
  readonly #connection: Connection;
  readonly #calls: RequestOptions;
  readonly #name: string;
  readonly #checkOnly: boolean;
  readonly #outcomes = { added: 0, unchanged: 0, filled: 0, erased: 0, uncompared: 0 };
  /** Entries, or changes of the board `#project`. */
  #batch: ReadRecord[] = [];
  #batchBytes = 0;
  #project = "";
  #upload: { uploadId: string; blobId: string; number: number; left: number } | undefined;

  constructor(connection: Connection, calls: RequestOptions, name: string, checkOnly: boolean) {
    this.#connection = connection;
    this.#calls = calls;
    this.#name = name;
    this.#checkOnly = checkOnly;
  }

  async run(records: AsyncIterable<ReadRecord>): Promise<ImportSummary> {
    let summary: ImportSummary | undefined;
    for await (const read of records) {
      const { record } = read;
      if (record.case === "blob") await this.#startBlob(record.value);
      else if (record.case === "chunk") await this.#writeChunk(record.value);
      else if (record.case === "entry" || record.case === "change") await this.#add(read);
      else await this.#flush();
      if (record.case === "board") this.#project = record.value.project;
      if (record.case === "end") {
        const { $typeName: _, $unknown: __, ...held } = record.value;
        summary = { ...held, ...this.#outcomes };
      }
    }
    // The records end with the trailer, or else they fail.
    return summary as ImportSummary;
  }

  async #add(read: ReadRecord): Promise<void> {
    const full = this.#batch.length === maxBatchItems || this.#batchBytes + read.bytes > frameBytes;
    if (full || this.#batch[0]?.record.case !== read.record.case) await this.#flush();
    this.#batch.push(read);
    this.#batchBytes += read.bytes;
  }

  async #flush(): Promise<void> {
    const batch = this.#batch;
    if (batch.length === 0) return;
    [this.#batch, this.#batchBytes] = [[], 0];
    const items = batch.map(({ record }) => record.value);
    const [checkOnly, project] = [this.#checkOnly, this.#project];
    const { refusal, outcomes } = await (batch[0]?.record.case === "entry"
      ? this.#connection.unary(
          TransferService.method.importEntries,
          { entries: items as Entry[], checkOnly },
          this.#calls,
        )
      : this.#connection.unary(
          TransferService.method.importBoardChanges,
          { project, changes: items as BoardChange[], checkOnly },
          this.#calls,
        ));
    if (refusal?.error) throw atLine(this.#name, (batch[refusal.index] as ReadRecord).line, fromFailure(refusal.error));
    for (const outcome of outcomes) this.#outcomes[outcomeNames.nameOf(outcome)]++;
  }

  async #startBlob(blob: BlobRef): Promise<void> {
    if (this.#checkOnly) return;
    // A blob that no entry names is kept for only a while, so entries must not wait behind many uploads.
    this.#batchBytes += blob.size;
    const { uploadId } = await this.#connection.unary(BlobService.method.startUpload, { blob }, this.#calls);
    this.#upload = uploadId === "" ? undefined : { uploadId, blobId: blob.id, number: 0, left: blobBytes(blob) };
    await this.#finishIfWhole();
  }

  async #writeChunk(data: Uint8Array): Promise<void> {
    const upload = this.#upload;
    if (!upload) return;
    await this.#connection.unary(
      BlobService.method.writeChunk,
      { uploadId: upload.uploadId, number: upload.number++, data },
      this.#calls,
    );
    upload.left -= data.length;
    await this.#finishIfWhole();
  }

  async #finishIfWhole(): Promise<void> {
    if (this.#upload?.left === 0)
      await this.#connection.unary(BlobService.method.finishUpload, this.#upload, this.#calls);
  }
}
