import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";

const maxListed = 10_000;

/** The capabilities of a kind that have unfinished tasks. The others leave the list, unless a task comes first. */
export async function busyCapabilities(
  parts: { reader: Reader; committer: Committer },
  kind: string,
): Promise<string[]> {
  const { reader, committer } = parts;
  const listed = await reader.range({ index: keys.busy(kind), limit: maxListed });
  const busy = await Promise.all(
    listed.map(async ({ member: name }) => {
      const index = keys.unfinished(name);
      if ((await reader.size(index)) > 0) return [name];
      const { applied } = await committer.commit({
        guards: [{ on: "size", index, atMost: 0 }],
        writes: [{ op: "remove", index: keys.busy(kind), members: [name] }],
      });
      return applied ? [] : [name];
    }),
  );
  return busy.flat();
}
