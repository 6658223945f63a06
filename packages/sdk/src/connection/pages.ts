// Lists that come a page at a time. The empty token asks for the first page, and marks the last.
interface Paged {
  nextPageToken: string;
}

export async function* pages<Page extends Paged>(
  ask: (pageToken: string) => Promise<Page>,
): AsyncGenerator<Page, void> {
  let pageToken = "";
  do {
    const page = await ask(pageToken);
    yield page;
    pageToken = page.nextPageToken;
  } while (pageToken !== "");
}

export async function wholeList<Page extends Paged, Item>(
  ask: (pageToken: string) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const lists: Item[][] = [];
  for await (const page of pages(ask)) lists.push(itemsOf(page));
  return lists.flat();
}

/** A router may give fewer than it is asked for and still have more, so a user's page can take several of its own. */
export async function fullPage<Page extends Paged, Item>(
  { limit = 50, page: first }: { limit: number | undefined; page: string | undefined },
  ask: (request: { limit: number; pageToken: string }) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<{ items: Item[]; next: string | undefined; last: Page }> {
  const items: Item[] = [];
  for (let pageToken = first ?? ""; ; ) {
    const last = await ask({ limit: limit - items.length, pageToken });
    items.push(...itemsOf(last));
    pageToken = last.nextPageToken;
    if (pageToken === "" || items.length >= limit) return { items, next: pageToken || undefined, last };
  }
}
