import type { Caller } from "../caller/caller.ts";
import type { Connection } from "../connection/connection.ts";
import type { ReadJson } from "../values/json.ts";

export type Batch = object;
export type BatchResult = object;
export type BatchStatus = object;
export type Batches = object;

export function batches(_connection: Connection, _caller: Caller, _read: ReadJson): Batches {
  return {};
}
