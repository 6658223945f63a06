import {
  frameBytes,
  hasReason,
  type Principal,
  ReachError,
  splitBatch,
  toFailure,
  unpackPayload,
} from "@agent-reach/protocol";
import type {
  BatchResultSchema,
  ListBatchResultsRequest,
  ListBatchResultsResponseSchema,
} from "@agent-reach/protocol/batch";
import { TaskState } from "@agent-reach/protocol/task";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { keys } from "../keys.ts";
import { lengthOf } from "../rules/batch/rule.ts";
import { itemStates } from "../rules/batch/stored.ts";
import type { Space } from "../space.ts";
import { stateCodes } from "../task/message.ts";
import { isFinal, type State, stateOf } from "../task/record.ts";
import { parseToken, readPage, tokenAfter } from "./paging.ts";
import { findBatch, readItem } from "./status.ts";

/** An item, before its outcome is read. */
interface Entry {
  key: string;
  taskId: string;
  state: State;
  length: number;
}

const maxResults = 1000;
/** Lengths are in UTF-16 units, of up to three bytes each. */
const maxPageLength = frameBytes / 2;

export async function listResults(
  space: Space,
  { name, states, pageToken }: ListBatchResultsRequest,
  principal: Principal,
): Promise<MessageInitShape<typeof ListBatchResultsResponseSchema>> {
  await findBatch(space, name, principal, "read");
  const wanted = [...new Set(states)].map((code) => keys.batchState(name, finalStateOf(code)));
  const indexes = wanted.length > 0 ? wanted : [keys.batchItems(name)];
  const page = await readPage(space.reader, indexes, { after: parseToken(pageToken).after, limit: maxResults });
  const entries = await Promise.all(page.members.map(({ member }) => readEntry(space, name, member)));
  const [fitting = []] = splitBatch(entries, (entry) => entry?.length ?? 0, maxPageLength);
  // One may have been run again since its index was read.
  const matching = fitting
    .filter((entry) => entry !== undefined)
    .filter(({ state }) => states.length === 0 || states.includes(stateCodes[state]));
  return {
    results: await Promise.all(matching.map((entry) => resultOf(space, entry))),
    nextPageToken: tokenAfter(page, fitting.length),
  };
}

function finalStateOf(code: TaskState): string {
  const state = itemStates.find((state) => state !== "unfinished" && stateCodes[state] === code);
  if (state) return state;
  const given = TaskState[code]?.toLowerCase() ?? code;
  const advice = "give succeeded, failed, timed_out or canceled";
  throw new ReachError("INVALID_ARGUMENT", `results are chosen by final states, and ${given} is not one; ${advice}`);
}

async function readEntry(space: Space, name: string, key: string): Promise<Entry | undefined> {
  const item = await readItem(space, name, key);
  if (!item) return undefined;
  const { taskId, ended } = item;
  if (ended) return { key, taskId, ...ended };
  const { task } = await space.lookup.find(taskId);
  const state = stateOf(task);
  return { key, taskId, state, length: isFinal(state) ? lengthOf(task.record) : 0 };
}

async function resultOf({ lookup }: Space, entry: Entry): Promise<MessageInitShape<typeof BatchResultSchema>> {
  const result = { key: entry.key, taskId: entry.taskId, state: stateCodes[entry.state] };
  if (!isFinal(entry.state)) return result;
  try {
    const { task, output } = await lookup.find(entry.taskId, { output: true });
    const { error, fallbackFrom } = task.record;
    return { ...result, output: output === undefined ? undefined : unpackPayload(output), error, fallbackFrom };
  } catch (error) {
    if (!hasReason(error, "NOT_FOUND")) throw error;
    return { ...result, error: toFailure(error) };
  }
}
