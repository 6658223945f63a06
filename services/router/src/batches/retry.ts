import {
  checkId,
  checkName,
  frameBytes,
  hasReason,
  type Principal,
  ReachError,
  splitBatch,
  toFailure,
} from "@agent-reach/protocol";
import type { RetryBatchRequest, RetryBatchResponseSchema } from "@agent-reach/protocol/batch";
import { BatchItemSchema } from "@agent-reach/protocol/task";
import type { Member } from "@agent-reach/store";
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { keys } from "../keys.ts";
import { type FinalTask, findFinal, rerun } from "../operations/rerun.ts";
import type { Space } from "../space.ts";
import { digestOf } from "../task/digest.ts";
import type { FinalState } from "../task/record.ts";
import { formatToken, type Page, parseToken, readPage, tokenAfter } from "./paging.ts";
import { findBatch, readItem } from "./status.ts";

const maxKeys = 1000;
const maxRetried = 256;
const maxPageLength = 8 * frameBytes;

/** What became of one item. */
type Fate = "retried" | "skipped" | ReachError;

export async function retryPage(
  space: Space,
  request: RetryBatchRequest,
  caller: Principal,
): Promise<MessageInitShape<typeof RetryBatchResponseSchema>> {
  const { name, requestId } = request;
  checkId("the request id", requestId);
  await findBatch(space, name, caller, "admin");
  const { after, since = space.scope.store.now() } = parseToken(request.pageToken);
  const states: FinalState[] = request.canceled ? ["failed", "timed_out", "canceled"] : ["failed", "timed_out"];
  const indexes = states.map((state) => keys.batchState(name, state));
  const page =
    request.keys.length > 0
      ? pageOfKeys(request.keys, after)
      : await readPage(space.reader, indexes, { after, limit: maxRetried });
  const items = await Promise.all(
    page.members.map(async ({ member: key }) => {
      const id = digestOf("retry", requestId, name, key);
      const item = await readItem(space, name, key);
      const due = item?.ended && states.includes(item.ended.state) && item.taskId !== id;
      return { key, id, item: due ? item : undefined };
    }),
  );
  const [fitting = []] = splitBatch(items, ({ item }) => item?.ended?.length ?? 0, maxPageLength);
  const finals = await Promise.all(
    fitting.map(({ item }): Fate | Promise<FinalTask | Fate> =>
      item ? findFinal(space, item.taskId, space.scope.principal).catch(fateOf) : "skipped",
    ),
  );

  const started: (Fate | Promise<Fate>)[] = [];
  for (const [index, { key, id }] of fitting.entries()) {
    const final = finals[index] as FinalTask | Fate;
    if (typeof final === "string" || final instanceof ReachError) started.push(final);
    // Another request ran it again since this one began, and it has failed once more.
    else if (final.record.retryOf && final.record.createdAt > since) started.push("skipped");
    else {
      // It must come after those that it may wait for.
      const follows = final.record.dependsOn || final.record.orderingKey;
      if (follows && (await Promise.all(started)).some(isPassing)) break;
      const batch = create(BatchItemSchema, { batch: name, key });
      started.push(rerun(space, final, { id, caller, batch }).then(() => "retried", fateOf));
    }
  }

  const fates = await Promise.all(started);
  const stop = fates.findIndex(isPassing);
  const passing = fates[stop];
  if (passing && !hasReason(passing, "QUEUE_FULL")) throw passing;
  // Those from the first that found no room are met again on the next page.
  const refusals = fates.slice(0, passing ? stop : undefined).filter((fate) => fate instanceof ReachError);
  return {
    retried: fates.filter((fate) => fate === "retried").length,
    refused: refusals.length,
    refusal: refusals[0] && toFailure(refusals[0]),
    queueFull: passing !== undefined,
    nextPageToken: passing
      ? formatToken({ after: page.members[stop - 1] ?? after, since })
      : tokenAfter(page, fates.length, since),
  };
}

/** Each key's score is its position. */
function pageOfKeys(given: readonly string[], after: Member | undefined): Page {
  if (given.length > maxKeys) {
    throw new ReachError("TOO_LARGE", `there are ${given.length} keys, and the limit is ${maxKeys}; ask in parts`);
  }
  for (const key of given) checkName("the item's key", key);
  const all = [...new Set(given)].map((member, score) => ({ member, score }));
  const left = all.filter(({ score }) => !after || score > after.score);
  return { members: left.slice(0, maxRetried), more: left.length > maxRetried };
}

function fateOf(error: unknown): Fate {
  if (hasReason(error, "VERSION_CONFLICT")) return "skipped";
  return error instanceof ReachError ? error : new ReachError("INTERNAL", toFailure(error).message);
}

function isPassing(fate: Fate): boolean {
  return fate instanceof ReachError && fate.retryable;
}
