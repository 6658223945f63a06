import { splitBatch } from "@agent-reach/protocol";
import type { Member } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";

export interface QueueCounts {
  unfinished: number;
  queued: number;
  /** How many of its queues were read. */
  queues: number;
  /** The queued task that was submitted first. */
  first?: { id: string; queuedAt: number } | undefined;
}

/** In one count, shared among the capabilities. A capability that has more than its share is counted short. */
const maxQueuesRead = 20_000;
/** So that no read holds up the store for more than a few milliseconds. */
const pageSize = 1000;

/** It reads each queue's size and first id, and one record for each capability, however many tasks there are. */
export async function countQueues(
  reader: Reader,
  capabilities: readonly string[],
  maxQueues = maxQueuesRead,
): Promise<Map<string, QueueCounts>> {
  const sizesOf = (indexes: string[]): Promise<number[]> => Promise.all(indexes.map((index) => reader.size(index)));
  const unfinished = await sizesOf(capabilities.map(keys.unfinished));
  const counts = new Map<string, QueueCounts>(
    capabilities.map((name, at) => [name, { unfinished: unfinished[at] ?? 0, queued: 0, queues: 0 }]),
  );
  const busy = [...counts].filter(([, count]) => count.unfinished > 0);
  const limit = shareOf(await sizesOf(busy.map(([name]) => keys.queues(name))), maxQueues);
  const listed = await Promise.all(busy.map(([name]) => reader.range({ index: keys.queues(name), limit })));
  const queues = busy.flatMap(([, count], at) =>
    (listed[at] ?? []).map(({ member }) => ({ count, index: keys.queue(member) })),
  );

  const heads = new Map<QueueCounts, Member>();
  for (const page of splitBatch(queues, () => 0, 1, pageSize)) {
    const { sizes, ranges } = await reader.read({
      sizes: page.map(({ index }) => index),
      ranges: page.map(({ index }) => ({ index, limit: 1 })),
    });
    for (const [at, { count }] of page.entries()) {
      count.queues++;
      count.queued += sizes[at] ?? 0;
      const head = ranges[at]?.[0];
      if (head && head.score < (heads.get(count)?.score ?? Number.POSITIVE_INFINITY)) heads.set(count, head);
    }
  }
  await Promise.all(
    [...heads].map(async ([count, { member: id, score }]) => {
      // One that has ended and left since is known only by its place, which is its submit's time in microseconds.
      const record = (await reader.task(id))?.record;
      count.first = { id, queuedAt: record?.queuedAt ?? record?.createdAt ?? Math.floor(score / 1000) };
      // They were read a moment apart.
      count.unfinished = Math.max(count.unfinished, count.queued);
    }),
  );
  return counts;
}

/** The most queues to read of any one capability. What the small ones leave goes to the large. */
function shareOf(sizes: readonly number[], maxQueues: number): number {
  let left = maxQueues;
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - at));
    if (size > share) return Math.max(1, share);
    left -= size;
  }
  return maxQueues;
}
