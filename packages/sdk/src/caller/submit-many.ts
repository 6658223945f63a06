import { frameBytes, ReachError } from "@agent-reach/protocol";
import type { CurrentTask } from "../connection/current-task.ts";
import { checkOptions, mistyped, record } from "../values/options.ts";
import type { Caller } from "./caller.ts";
import type { TaskHandle } from "./handle.ts";
import { type TaskOptions, type TaskRequest, taskRules } from "./task-options.ts";

/** Enough unanswered frames to keep a router busy. No more items are drawn until some are answered. */
const windowBytes = 8 * frameBytes;

const { key: _, ...sharedRules } = taskRules;

export async function submitMany(
  caller: Caller,
  items: Iterable<TaskRequest> | AsyncIterable<TaskRequest>,
  shared: Omit<TaskOptions, "key"> = {},
  task?: CurrentTask,
): Promise<(TaskHandle | ReachError)[]> {
  if (typeof items !== "object" || !items || !(Symbol.iterator in items || Symbol.asyncIterator in items)) {
    throw mistyped("the items of submitMany", items, "an array or another iterable of { capability, input }");
  }
  checkOptions("submitMany", shared, sharedRules);

  const results: (TaskHandle | ReachError)[] = [];
  let count = 0;
  let bytesInFlight = 0;
  let wake = (): void => {};
  /** Set once an item has waited its whole minute in vain, so that the rest do not each wait theirs. */
  let outage: ReachError | undefined;

  const start = (item: TaskRequest, index: number): void => {
    if (outage) throw outage;
    record("an item of submitMany", item);
    const { capability, input, ...own } = item;
    const settle = (result: TaskHandle | ReachError): void => {
      results[index] = result;
      bytesInFlight -= bytes;
      if (result instanceof ReachError && result.reason === "UNAVAILABLE") {
        outage ??= new ReachError("UNAVAILABLE", `it was never sent, as an earlier item failed: ${result.message}`);
      }
      wake();
    };
    const bytes = caller.start(capability, input, { ...shared, ...own }, task, settle, settle);
    bytesInFlight += bytes;
  };
  const inFlightAtMost = async (bytes: number): Promise<void> => {
    while (bytesInFlight > bytes) await new Promise<void>((resolve) => (wake = resolve));
  };

  try {
    for await (const item of items) {
      results.length = ++count;
      try {
        start(item, count - 1);
      } catch (error) {
        if (!(error instanceof ReachError)) throw error;
        results[count - 1] = error;
      }
      if (bytesInFlight > windowBytes) await inFlightAtMost(windowBytes / 2);
    }
  } finally {
    await inFlightAtMost(0);
  }
  return results;
}
