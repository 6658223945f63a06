import { note, print } from "./streams.ts";
import { type Cell, table } from "./table.ts";

/** A table, or `ifEmpty` on stderr, so that no script takes those words for a row. */
export async function printListing(headings: string[], rows: Cell[][], ifEmpty: string): Promise<void> {
  if (rows.length === 0) note(ifEmpty);
  else await print(table([headings, ...rows]));
}
