// The lines of an export file. docs/export.md describes them for those who write another reader.

import { createHash } from "node:crypto";
import { messageOf, ReachError, saltBytes } from "@agent-reach/protocol";
import type { BlobRef } from "@agent-reach/protocol/task";
import { type ExportLine, ExportLineSchema } from "@agent-reach/protocol/transfer";
import { create, fromJson, type JsonObject, type MessageInitShape, toJson } from "@bufbuild/protobuf";
import { sortMembers } from "../../values/json-tokens.ts";
import { isRecord } from "../../values/options.ts";
import type { ExportSummary } from "../transfer.ts";

export type ExportRecord = ExportLine["record"];
export type RecordInit = NonNullable<MessageInitShape<typeof ExportLineSchema>["record"]>;

const format = "agent-reach-context";
const formatVersion = 1;
/** Each line's check covers the one before, which is what names the first line that was changed, added or lost. */
const checkDigits = 16;

export const header = `${JSON.stringify({ format, version: formatVersion })}\n`;

export function invalid(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}

export function checkHeader(json: unknown): void {
  if (!isRecord(json) || json.format !== format) {
    throw invalid(`this is not the header of an export, ${header.trim()}; give a file from "reach context export"`);
  }
  if (json.version === formatVersion) return;
  const given = JSON.stringify(json.version ?? null).slice(0, 40);
  const next = Number(json.version) > formatVersion ? "upgrade Agent-Reach" : "export it again";
  throw invalid(
    `the file is in version ${given} of the format, and this release reads version ${formatVersion}; ${next}`,
  );
}

/** All that the hub keeps of it. */
export function blobBytes({ size, unsaltedId }: Pick<BlobRef, "size"> & { unsaltedId?: string | undefined }): number {
  return size + (unsaltedId ? saltBytes : 0);
}

/** Writes or reads the lines after the header, in order, and counts what they hold. */
export class Lines {
  readonly summary: ExportSummary = { entries: 0, placeholders: 0, blobs: 0, boards: 0, boardChanges: 0 };
  #check = "";

  write(record: RecordInit): string {
    const line = create(ExportLineSchema, { record });
    // The library's base64 is JavaScript, and would take most of an export's time.
    const json =
      record.case === "chunk"
        ? { chunk: Buffer.from(record.value).toString("base64") }
        : (toJson(ExportLineSchema, line) as JsonObject);
    return `${JSON.stringify({ ...json, check: this.#advance(line.record, json) })}\n`;
  }

  read(json: unknown): ExportRecord {
    let line: ExportLine;
    try {
      line = fromJson(ExportLineSchema, json as JsonObject);
    } catch (error) {
      throw invalid(`the line is no part of an export (${messageOf(error).slice(0, 200)}); export it again`);
    }
    const { check: _, ...rest } = json as JsonObject;
    if (line.check !== this.#advance(line.record, rest)) {
      throw invalid(
        "the line does not match its check, so it was edited, or the line before it is missing or out of place; " +
          "import the file as it was exported",
      );
    }
    return line.record;
  }

  #advance(record: ExportRecord, json: JsonObject): string {
    const { summary } = this;
    if (record.case === "entry") summary.entries++;
    if (record.case === "entry" && record.value.hidden) summary.placeholders++;
    if (record.case === "blob") summary.blobs++;
    if (record.case === "board") summary.boards++;
    if (record.case === "change") summary.boardChanges++;
    // Of the value and not its spelling, so that a tool may change spaces, escapes and the order of keys.
    const hash = createHash("sha256").update(this.#check).update(JSON.stringify(json, sortMembers));
    this.#check = hash.digest("hex").slice(0, checkDigits);
    return this.#check;
  }
}
