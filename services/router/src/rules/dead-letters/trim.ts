import type { ChoreParts } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { letterRemoval, readLetter } from "./letter.ts";

const page = 256;

/** Removes the letters that are older than history, and the oldest of those past the cap. */
export async function trimDeadLetters({ scope, reader, committer }: ChoreParts): Promise<void> {
  const { store, limits, loops } = scope;
  const index = keys.deadLetters;
  while (!loops.signal.aborted) {
    // At one instant, so that replicas which trim at once choose the same letters.
    const oldest = async (limit: number): Promise<string[]> => {
      const { sizes, ranges } = await reader.read({ sizes: [index], ranges: [{ index, limit }] });
      const excess = (sizes[0] ?? 0) - limits.maxDeadLetters;
      const expired = (store.now() - limits.historyRetentionMs) * 1000;
      return ranges.flat().flatMap(({ member, score }, place) => (place < excess || score < expired ? [member] : []));
    };
    if ((await oldest(1)).length === 0) return;
    const ids = await oldest(page);
    const letters = await Promise.all(ids.map((id) => readLetter(reader, id)));
    await committer.commit({ guards: [], writes: ids.flatMap((id, at) => letterRemoval(id, letters[at]?.capability)) });
  }
}
