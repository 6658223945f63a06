import { type Conditions, verdictOn } from "@agent-reach/config/confirm";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { valueIn } from "../middleware/payloads.ts";
import type { Success } from "../middleware/pipeline.ts";

export type Verdict =
  | { type: "succeeded"; reply: Success }
  | { type: "refused"; body: JsonText }
  /** `problem` says why the status could not be read, if it could not. */
  | { type: "timeout"; problem?: string | undefined };

/** Undefined while the work goes on. It throws if the conditions cannot be evaluated. */
export function judge(reply: Success, conditions: Conditions): Verdict | undefined {
  const { status, headers, body } = reply;
  const said = verdictOn({ status, headers, body: valueIn(body) }, conditions);
  if (said === "pending") return undefined;
  return said === "succeeded" ? { type: "succeeded", reply } : { type: "refused", body };
}
