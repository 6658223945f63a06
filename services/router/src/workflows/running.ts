import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";

const maxListed = 10_000;

/** The workflows that have unfinished runs. The others leave the list, unless a run comes first. */
export async function runningWorkflows(parts: { reader: Reader; committer: Committer }): Promise<string[]> {
  const { reader, committer } = parts;
  const listed = await reader.range({ index: keys.runningWorkflows, limit: maxListed });
  const running = await Promise.all(
    listed.map(async ({ member: name }) => {
      const index = keys.unfinished(name);
      if ((await reader.size(index)) > 0) return [name];
      const { applied } = await committer.commit({
        guards: [{ on: "size", index, atMost: 0 }],
        writes: [{ op: "remove", index: keys.runningWorkflows, members: [name] }],
      });
      return applied ? [] : [name];
    }),
  );
  return running.flat();
}
