// A batch in the store. Each task writes only its own item and its own members of the indexes, or else blindly, so
// no item's commit can make another's fail.
import { quote } from "@agent-reach/protocol";
import { checkFormat } from "../../format.ts";
import type { FinalState } from "../../task/record.ts";

export const batchFormat = 1;

/** Each has an index, and an item is in exactly one. */
export const itemStates = ["unfinished", "succeeded", "failed", "timed_out", "canceled"] as const;

/** It outlasts its task's move to history. */
export interface Item {
  v: number;
  taskId: string;
  /** Of the capability and the input. */
  digest: string;
  /** Once the task has ended: how, and the length of its payloads and error, so that reading many can be bounded. */
  ended?: { state: FinalState; length: number };
}

/** Written anew by each task that ends, so its version tells whether any has since it was read. */
export interface LastEnding {
  v: number;
  at: number;
}

export const ownerMark = (identity: string): string => `owner:${identity}`;
export const capabilityMark = (capability: string): string => `capability:${capability}`;

export function parseItem(name: string, text: string): Item {
  return parse(name, text);
}

export function parseLastEnding(name: string, text: string): LastEnding {
  return parse(name, text);
}

function parse<Stored extends { v: number }>(name: string, text: string): Stored {
  const stored = JSON.parse(text) as Stored;
  checkFormat(`the batch ${quote(name)}`, stored.v, batchFormat);
  return stored;
}
