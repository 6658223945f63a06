import { createHash, type Hash } from "node:crypto";
import { blobsOf, chunkBytes, quote } from "@agent-reach/protocol";
import type { BoardChange } from "@agent-reach/protocol/board";
import type { Entry } from "@agent-reach/protocol/context";
import type { BlobRef } from "@agent-reach/protocol/task";
import type { ExportSummary } from "../transfer.ts";
import { blobBytes, type ExportRecord, invalid } from "./format.ts";
import { Seen } from "./seen.ts";

const broken = (fault: string) => invalid(`${fault}; export it again`);

/** Checks that each record has what it needs before it. Checks of lines cannot, if another program wrote the file. */
export class Structure {
  readonly #seen = new Seen();
  #board = { project: "", revision: 0n, reached: 0n };
  #blob: { id: string; left: number; hash: Hash } | undefined;

  /** `summary` counts the records so far. */
  accept(record: ExportRecord, summary: ExportSummary): void {
    if (this.#blob && record.case !== "chunk") {
      throw broken(`the blob ${quote(this.#blob.id)} lacks its last ${this.#blob.left} bytes`);
    }
    const { project, revision, reached } = this.#board;
    if (reached !== revision && record.case !== "change") {
      throw broken(`the board ${quote(project)} has ${reached} of its ${revision} changes`);
    }
    if (record.case === "board") this.#board = { ...record.value, reached: 0n };
    else if (record.case === "change") this.#acceptChange(record.value);
    else if (record.case === "blob") this.#acceptBlob(record.value);
    else if (record.case === "chunk") this.#acceptChunk(record.value);
    else if (record.case === "entry") this.#acceptEntry(record.value);
    else if (record.case === undefined) throw broken("the line holds no record");
    else {
      for (const what of Object.keys(summary) as (keyof ExportSummary)[]) {
        if (record.value[what] === summary[what]) continue;
        throw broken(`the trailer counts ${record.value[what]} ${what}, and the file has ${summary[what]}`);
      }
    }
  }

  #acceptChange({ key, version, revision }: BoardChange): void {
    const board = this.#board;
    if (revision !== ++board.reached || revision > board.revision) {
      throw broken(`revision ${revision} is not the next change of a board`);
    }
    if (version !== 1n && !this.#seen.has("change", board.project, key, version - 1n)) {
      throw broken(`version ${version} of the key ${quote(key)} does not follow version ${version - 1n}`);
    }
    this.#seen.add("change", board.project, key, version);
  }

  #acceptBlob(blob: BlobRef): void {
    this.#seen.add("blob", blob.id, blobBytes(blob));
    this.#blob = { id: blob.id, left: blobBytes(blob), hash: createHash("sha256") };
    if (this.#blob.left === 0) this.#acceptChunk(new Uint8Array());
  }

  #acceptChunk(data: Uint8Array): void {
    const blob = this.#blob;
    if (!blob) throw broken("the chunk belongs to no blob");
    const expected = Math.min(chunkBytes, blob.left);
    if (data.length !== expected) throw broken(`the chunk is ${data.length} bytes, and must be ${expected}`);
    blob.hash.update(data);
    blob.left -= expected;
    if (blob.left > 0) return;
    if (blob.hash.digest("hex") !== blob.id) throw broken(`the bytes of the blob ${quote(blob.id)} have another hash`);
    this.#blob = undefined;
  }

  #acceptEntry({ id, parentIds, content }: Entry): void {
    const parent = parentIds.find((parentId) => !this.#seen.has("entry", parentId));
    if (parent !== undefined)
      throw broken(`the entry ${quote(id)} comes without its parent ${quote(parent)} before it`);
    const blob = content && blobsOf(content).find((each) => !this.#seen.has("blob", each.id, blobBytes(each)));
    if (blob) throw broken(`the entry ${quote(id)} comes without its blob ${quote(blob.id)} before it`);
    this.#seen.add("entry", id);
  }
}
