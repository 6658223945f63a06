import type { Caller } from "../caller/caller.ts";
import type { Connection } from "../connection/connection.ts";
import type { ReadJson } from "../values/json.ts";

export type Explanation = object;
export type ExplanationStep = object;
export type Finding = object;
export type Diagnosis = object;

export function diagnosis(_connection: Connection, _caller: Caller, _read: ReadJson): Diagnosis {
  return {};
}
