import type { Conditions } from "@agent-reach/config/confirm";
import { builtIn, hashOf, newCallbackSecret, ReachError } from "@agent-reach/protocol";
import type { Inquiry } from "../../callers/inquiries.ts";
import type { Rule } from "../rule.ts";

/** It is in the record, which no reader of tasks is shown, and not in the input, which they are. */
export interface CallbackKey {
  /** Kept while the callback is open, since a request that is sent again must name the same URL. */
  secret?: string | undefined;
  /** In base64. It outlives the secret, so that a late or repeated callback can be told so. */
  hash: string;
}

/** Not in the rule, which is pure. */
export const drawCallbackSecret: Inquiry = (_submission, draft) => {
  if (draft.capability !== builtIn.callback) return undefined;
  const secret = newCallbackSecret();
  draft.callback = { secret, hash: hashOf(secret).toString("base64") };
  return undefined;
};

/** A callback is a child that waits, in no queue, until an outside system ends it through the gateway. */
export const callbacks: Rule = {
  admit({ record }, { value }) {
    if (!record.callback || areConditions(value)) return;
    const form = '{"succeeded": EXPRESSION, "failed": EXPRESSION}, each of which may be left out';
    throw new ReachError("INVALID_ARGUMENT", `the input of "${builtIn.callback}" must be ${form}`);
  },

  gate({ record }) {
    return (
      record.callback && { reason: "callback", message: "it waits for an outside system to call the gateway back" }
    );
  },

  settleTask({ record }) {
    record.callback &&= { hash: record.callback.hash };
  },
};

function areConditions(value: unknown): value is Conditions {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).every(
    ([key, each]) => ["succeeded", "failed"].includes(key) && typeof each === "string",
  );
}
