import type { Caller } from "../caller/caller.ts";
import type { Connection } from "../connection/connection.ts";
import type { ReadJson } from "../values/json.ts";

export type DeadLetterFilter = object;
export type DeadLetters = object;
export type Pause = object;
export type PauseTarget = object;
export type Operations = object;

export function operations(_connection: Connection, _caller: Caller, _read: ReadJson): Operations {
  return {};
}
