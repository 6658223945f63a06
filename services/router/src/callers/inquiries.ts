import type { TaskSpec } from "@agent-reach/protocol/task";
import type { Roster } from "../fleet/roster.ts";
import type { Lookup } from "../history/lookup.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import { inheritFromNotice } from "../notices/heritage.ts";
import { chargeParent } from "../rules/budgets/parent-usage.ts";
import { drawCallbackSecret } from "../rules/callbacks/rule.ts";
import { findAuthority } from "../rules/fences/authority.ts";
import { findRepeats } from "../rules/loops/inquiry.ts";
import { findUpstream } from "../rules/pairings/rule.ts";
import { findEarlierRun } from "../rules/resume/inquiry.ts";
import type { Submission } from "../rules/rule.ts";
import { setResultAside } from "../rules/steps/stored.ts";
import { checkWebhook } from "../rules/webhooks/rule.ts";
import type { Scope } from "../scope.ts";
import type { TaskRecord } from "../task/record.ts";
import { placeInTrace } from "../telemetry/inquiry.ts";
import { keepTies } from "./detachment.ts";

export interface Inquirer {
  scope: Scope;
  ledger: Ledger;
  reader: Reader;
  lookup: Lookup;
  roster: Roster;
}

/**
 * Reads what a rule needs before it can admit a task, and notes it in the submission, whose parent has been read
 * already. For a task that needs no read it gives no promise, and so costs no turn of the event loop.
 */
export type Inquiry = (
  submission: Submission,
  draft: TaskRecord,
  spec: TaskSpec,
  inquirer: Inquirer,
) => Promise<void> | undefined;

/** Each sees what those before it found. */
export const inquiries: readonly Inquiry[] = [
  checkWebhook,
  findAuthority,
  inheritFromNotice,
  keepTies,
  placeInTrace,
  chargeParent,
  findRepeats,
  setResultAside,
  drawCallbackSecret,
  findEarlierRun,
  findUpstream,
];
