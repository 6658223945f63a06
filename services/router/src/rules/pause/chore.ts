import type { Guard, Write } from "@agent-reach/store";
import type { Chore, ChoreParts } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import { woken } from "../../task/event.ts";
import { resumeTimer } from "./rule.ts";

const page = 256;

/** Wakes a page of a resumed trace's tasks. The timer stays until none is left, or the trace is paused again. */
export const wakeResumed: Chore = async (parts, traceId) => {
  const { pauses } = await parts.controls.refresh();
  const index = pauses.of("trace", traceId) ? undefined : keys.pausedIn(traceId);
  const unchanged = { on: "version", key: keys.pauses, version: pauses.version } as const;
  await wakeListed(parts, index, unchanged, timerRemoval(resumeTimer, traceId));
};

/** Wakes a page of the tasks in `index` or, with none to wake, commits `done`. Both count only if `guard` holds. */
export async function wakeListed(
  { reader, ledger, committer }: ChoreParts,
  index: string | undefined,
  guard: Guard,
  done: Write,
): Promise<void> {
  const members = index ? (await reader.range({ index, limit: page })).map(({ member }) => member) : [];
  await Promise.all(members.map((id) => ledger.apply(id, woken)));
  await committer.commit({
    guards: [guard],
    writes: [index && members.length > 0 ? { op: "remove", index, members } : done],
  });
}
