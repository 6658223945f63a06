/** Enough to keep a large pool of agents busy, and few enough that a failed run has little left to wait for. */
export const defaultConcurrency = 256;

/**
 * Starts `work` for the items in order, each as soon as fewer than `concurrency` are unfinished. An item whose work
 * gives false is not replaced, so the window closes by one.
 */
export async function slide<Item>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item, index: number) => Promise<boolean>,
): Promise<void> {
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < items.length && (await work(items[next] as Item, next++)));
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, lane));
}
