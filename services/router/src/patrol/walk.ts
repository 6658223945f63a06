import type { Member } from "@agent-reach/store";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";

/** The next member to look at. It goes by score, so that a page deep in a long index costs what the first does. */
interface Cursor {
  index: string;
  min?: number | undefined;
  /** How many members of that score have been seen. */
  offset?: number | undefined;
}

/** Where each walk stopped, by its name. */
export type Cursors = Record<string, Cursor | undefined>;

export interface Walk {
  name: string;
  /** Each index, and what to do with a page of it. */
  visits: ReadonlyMap<string, (page: Member[]) => Promise<void>>;
  pageSize: number;
  /** In one round. */
  maxPages: number;
}

/**
 * Takes a walk through its indexes a few pages further, and stops when it has been through them all. Members that come
 * or go meanwhile can make it miss one, which the next pass finds.
 */
export async function advance(
  { reader, scope }: { reader: Reader; scope: Scope },
  cursors: Cursors,
  { name, visits, pageSize, maxPages }: Walk,
): Promise<void> {
  const start = cursors[name];
  const ahead = [...visits.keys()].filter((index) => index >= (start?.index ?? "")).sort();
  const sizes = await Promise.all(ahead.map((index) => reader.size(index)));
  let budget = pageSize * maxPages;
  for (const index of ahead.filter((_, at) => sizes[at] !== 0)) {
    let cursor: Cursor = start?.index === index ? start : { index };
    for (let more = true; more; ) {
      cursors[name] = cursor;
      if (budget <= 0 || scope.loops.signal.aborted) return;
      const page = await reader.range({ ...cursor, limit: pageSize });
      // A short page is a round trip all the same.
      budget -= Math.max(page.length, pageSize / 10);
      more = page.length === pageSize;
      cursor = after(cursor, page);
      // Before the visit, so that a page that cannot be dealt with does not keep the walk from the rest.
      cursors[name] = cursor;
      await visits.get(index)?.(page);
    }
  }
  cursors[name] = undefined;
}

function after(cursor: Cursor, page: Member[]): Cursor {
  const min = page.at(-1)?.score ?? cursor.min;
  const earlier = min === cursor.min ? (cursor.offset ?? 0) : 0;
  return { index: cursor.index, min, offset: earlier + page.filter(({ score }) => score === min).length };
}
