import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import { woken } from "../../task/event.ts";
import { resumeTimer } from "./rule.ts";

const page = 256;

/** Wakes a page of a resumed trace's tasks. The timer stays until none is left, or the trace is paused again. */
export const wakeResumed: Chore = async ({ reader, ledger, committer, controls }, traceId) => {
  const index = keys.pausedIn(traceId);
  const { pauses } = await controls.refresh();
  const listed = pauses.of("trace", traceId) ? [] : await reader.range({ index, limit: page });
  const members = listed.map(({ member }) => member);
  await Promise.all(members.map((id) => ledger.apply(id, woken)));
  await committer.commit({
    guards: [{ on: "version", key: keys.pauses, version: pauses.version }],
    writes: [members.length > 0 ? { op: "remove", index, members } : timerRemoval(resumeTimer, traceId)],
  });
};
