import { mayIn, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { capabilityMark, ownerMark } from "../rules/batch/stored.ts";

/** A batch of more capabilities than this is for its owner, and for those whose right is on all tasks. */
const maxCapabilities = 1000;

export type BatchRight = "read" | "admin";

/** A batch is its first submitter's. Anybody else needs the right on every capability in it. */
export async function mayUseBatch(
  reader: Reader,
  principal: Principal,
  right: BatchRight,
  name: string,
): Promise<boolean> {
  if (mayIn(principal, right, "tasks")) return true;
  // The owner's mark has the lowest score.
  const listed = await reader.range({ index: keys.batchMarks(name), limit: maxCapabilities + 2 });
  const [owner, ...rest] = listed.map(({ member }) => member);
  if (owner === ownerMark(principal.identity)) return true;
  // One that was begun before there were tokens has no owner, nor all its capabilities marked.
  if (!owner?.startsWith(ownerMark("")) || rest.length > maxCapabilities) return false;
  return rest.every((mark) => mayIn(principal, right, "tasks", mark.slice(capabilityMark("").length)));
}

export async function demandBatch(
  reader: Reader,
  principal: Principal,
  right: BatchRight,
  name: string,
): Promise<void> {
  if (await mayUseBatch(reader, principal, right, name)) return;
  throw new ReachError(
    "PERMISSION_DENIED",
    `the batch ${quote(name)} is not one of ${quote(principal.identity)}'s own; use its submitter's token, ` +
      `or one that was made with --${right} tasks:CAPABILITY for each capability in it`,
  );
}
