import type { Writable } from "node:stream";
import { ReachError } from "@agent-reach/protocol";
import { abortSignal, checkOptions, flag, id, listOf, name, type Rules, rule } from "../values/options.ts";
import type { ContextParts } from "./parts.ts";
import { exportContext } from "./transfer/export.ts";
import { importContext } from "./transfer/import.ts";

/** With neither `project` nor `ids`, the whole namespace. The ancestors of its entries always come too. */
export interface ExportOptions {
  /** This project's entries, and its board. */
  project?: string | undefined;
  /** These entries, up to 1,000. */
  ids?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
}

/** What a file holds. */
export interface ExportSummary {
  /** Placeholders included. */
  entries: number;
  /** Entries that were hidden from the exporter, of which it has only the id and the parents. */
  placeholders: number;
  blobs: number;
  boards: number;
  boardChanges: number;
}

export interface ImportOptions {
  /** Checks the file, and says what importing it would do. */
  dryRun?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

/** What a file holds, and what became of its entries and its boards' changes. */
export interface ImportSummary extends ExportSummary {
  added: number;
  /** They were there already. */
  unchanged: number;
  /** They took the place of a placeholder. */
  filled: number;
  /** They were there whole, and are now erased, as they are in the file. */
  erased: number;
  /** An entry with the same id and parents is there, hidden from the importer, and was left as it is. */
  uncompared: number;
}

export interface Transferring {
  /** Writes all that the reader can see to a file, which appears only once whole, or to a stream, which stays open. */
  export(destination: string | Writable, options?: ExportOptions): Promise<ExportSummary>;
  /** Checks a whole export, from a file or a stream, and then stores it. Importing it again changes nothing. */
  import(source: string | AsyncIterable<Uint8Array | string>, options?: ImportOptions): Promise<ImportSummary>;
}

const exportRules: Rules<ExportOptions> = { project: name, ids: listOf(id), signal: abortSignal };
const importRules: Rules<ImportOptions> = { dryRun: flag, signal: abortSignal };
const pathOr = (stream: string, method: PropertyKey) =>
  rule(`a file's path or ${stream}`, (value) => (typeof value === "string" ? value !== "" : method in Object(value)));

export function transferring({ connection }: ContextParts): Transferring {
  return {
    async export(destination, options = {}) {
      pathOr("a writable stream", "write")("the export's destination", destination);
      checkOptions("context.export", options, exportRules);
      if (options.ids?.length === 0) {
        throw new ReachError("INVALID_ARGUMENT", 'the export\'s "ids" is empty; leave it out to export everything');
      }
      return exportContext(connection, destination, options);
    },
    async import(source, options = {}) {
      pathOr("a readable stream", Symbol.asyncIterator)("the import's source", source);
      checkOptions("context.import", options, importRules);
      return importContext(connection, source, options);
    },
  };
}
