import { quote, ReachError, splitBatch } from "@agent-reach/protocol";

/** Half of a message, which leaves room for what `bytesOf` does not count. */
const maxPageBytes = 2 * 1024 * 1024;
const maxPageItems = 1_000;

/** How a list is ordered and measured. A page token holds a key, so a change between pages skips nothing else. */
export interface Paging<Item> {
  keyOf(item: Item): string[];
  /** One for each part of the key. One may throw on text that is no such part. */
  order: ((a: string, b: string) => number)[];
  bytesOf(item: Item): number;
}

export const byText = (a: string, b: string): number => Number(a > b) - Number(a < b);

function compare<Item>({ order }: Paging<Item>, a: string[], b: string[]): number {
  return order.reduce((result, by, i) => result || by(a[i] as string, b[i] as string), 0);
}

/** All of the items, in order, in runs that each fit in a message. */
export function pagesOf<Item>(paging: Paging<Item>, items: Item[]): Generator<Item[]> {
  const sorted = items.toSorted((a, b) => compare(paging, paging.keyOf(a), paging.keyOf(b)));
  return splitBatch(sorted, paging.bytesOf, maxPageBytes, maxPageItems);
}

export function pageAfter<Item>(
  paging: Paging<Item>,
  items: Item[],
  token: string,
): { page: Item[]; nextPageToken: string } {
  const last = token === "" ? undefined : parseToken(paging, token);
  const rest = last ? items.filter((item) => compare(paging, paging.keyOf(item), last) > 0) : items;
  const [page = []] = pagesOf(paging, rest);
  if (page.length === rest.length) return { page, nextPageToken: "" };
  return { page, nextPageToken: Buffer.from(JSON.stringify(paging.keyOf(page.at(-1) as Item))).toString("base64url") };
}

function parseToken<Item>(paging: Paging<Item>, token: string): string[] {
  try {
    const key: string[] = JSON.parse(Buffer.from(token, "base64url").toString());
    const wellFormed = key.length === paging.order.length && key.every((part) => typeof part === "string");
    if (wellFormed && compare(paging, key, key) === 0) return key;
  } catch {
    // Refused below.
  }
  throw new ReachError(
    "INVALID_ARGUMENT",
    `the page token ${quote(token)} is not from this list; start again with none`,
  );
}
