import { type FailureData, type PayloadData, packPayload } from "@agent-reach/protocol";

/** How an attempt ended, as the router is told. */
export type AttemptResult =
  | { case: "output"; value: PayloadData }
  | { case: "error"; value: FailureData }
  | { case: "released" | "unstarted"; value: true }
  | { case: "declined"; value: string }
  | { case: "deferred"; value: { afterMs: bigint; message: string } }
  | { case: "parked"; value: { awaitedTaskIds: string[] } };

/** No less than its size in a frame. */
export function bytesOf(result: AttemptResult): number {
  if (result.case === "output") return 3 * packPayload(result.value).length;
  return 3 * (result.case === "deferred" ? result.value.message : JSON.stringify(result.value)).length;
}
