// A task that keeps getting further is not what its instances die of, so the attempts that it lost on the way are forgiven.
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** Notes the time beside the parent's record, which thousands of children could not all rewrite. */
export const advance: Rule = {
  settleTask({ record, writes }) {
    const key = advanceKeyOf(record);
    if (key && record.state !== "canceled") writes.push({ op: "put", key, version: 1, value: String(record.endedAt) });
  },
};

/** Where a child notes its ending. That is deleted as the child moves to history, which is after its parent has ended. */
export function advanceKeyOf({ parentId, key }: TaskRecord): string | undefined {
  return parentId && key !== undefined ? keys.advanced(parentId) : undefined;
}

/** How many of its recorded attempts were lost before its latest step or keyed child ended. */
export function forgivenLosses(change: Change): number {
  const lost = change.record.attempts.filter(({ outcome }) => outcome === "lost");
  const advanced = lost.length > 0 && change.lookUp(keys.advanced(change.record.id));
  return advanced ? lost.filter(({ endedAt }) => endedAt <= Number(advanced.value)).length : 0;
}
