import { checkName, mayIn, type Principal, quote, ReachError } from "@agent-reach/protocol";
import type { BatchSchema, ListBatchesRequest, ListBatchesResponseSchema } from "@agent-reach/protocol/batch";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { keys } from "../keys.ts";
import { pageLimitOf } from "../page-limit.ts";
import { keptMs } from "../rules/batch/rule.ts";
import { type Item, itemStates, parseItem, parseLastEnding } from "../rules/batch/stored.ts";
import { readAccount } from "../rules/budgets/status.ts";
import type { Space } from "../space.ts";
import { parseToken, readPage, tokenAfter } from "./paging.ts";
import { type BatchRight, demandBatch, mayUseBatch } from "./rights.ts";

type Status = MessageInitShape<typeof BatchSchema>;

/** For one page of a caller who may not read them all. */
const maxExamined = 1000;

export async function readStatus({ reader, scope }: Space, name: string): Promise<Status | undefined> {
  checkName("the batch's name", name);
  const { sizes, records, ranges } = await reader.read({
    sizes: itemStates.map((state) => keys.batchState(name, state)),
    records: [keys.batchEnding(name)],
    ranges: [{ index: keys.batchItems(name), limit: 1 }],
  });
  const counts = sizes.map(BigInt);
  const [unfinished, succeeded, failed, timedOut, canceled] = counts;
  const total = counts.reduce((sum, count) => sum + count);
  const [first] = ranges.flat();
  if (!total || !first) return undefined;
  const endedAt = !unfinished && records[0] ? parseLastEnding(name, records[0].value).at : 0;
  return {
    name,
    total,
    unfinished,
    succeeded,
    failed,
    timedOut,
    canceled,
    createdAtMs: BigInt(Math.floor(first.score / 1000)),
    endedAtMs: BigInt(endedAt),
    expiresAtMs: BigInt(endedAt && endedAt + keptMs(scope.limits)),
    budget: await readAccount(reader, { of: "batch", name }),
  };
}

/** As `readStatus`, for a batch that must exist, and on which the principal must have the right. */
export async function findBatch(space: Space, name: string, principal: Principal, right: BatchRight): Promise<Status> {
  const status = await readStatus(space, name);
  if (status) {
    await demandBatch(space.reader, principal, right, name);
    return status;
  }
  const message = `there is no batch ${quote(name)} in the namespace ${quote(space.scope.namespace)}, or it has expired`;
  throw new ReachError("NOT_FOUND", `${message}; see "reach batch list"`);
}

export async function listBatches(
  space: Space,
  { limit, pageToken }: ListBatchesRequest,
  principal: Principal,
): Promise<MessageInitShape<typeof ListBatchesResponseSchema>> {
  const { after } = parseToken(pageToken);
  const wanted = pageLimitOf(limit);
  const examined = mayIn(principal, "read", "tasks") ? wanted : maxExamined;
  const page = await readPage(space.reader, [keys.batches], { after, limit: examined, reverse: true });
  const allowed = await Promise.all(
    page.members.map(({ member }) => mayUseBatch(space.reader, principal, "read", member)),
  );
  const visible = page.members.filter((_, at) => allowed[at]);
  const found = await Promise.all(visible.slice(0, wanted).map(({ member }) => readStatus(space, member)));
  const next = visible[wanted];
  return {
    batches: found.filter((status) => status !== undefined),
    nextPageToken: tokenAfter(page, next && page.members.indexOf(next)),
  };
}

/** Undefined for a key that the batch lacks. */
export async function readItem({ reader }: Space, name: string, key: string): Promise<Item | undefined> {
  const stored = await reader.record(keys.batchItem(name, key));
  return stored && parseItem(name, stored.value);
}
