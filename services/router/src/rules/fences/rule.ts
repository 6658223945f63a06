import { type Policies, probeCaller } from "@agent-reach/config/policies";
import {
  adminGrant,
  builtIn,
  checkFenceSize,
  doCapability,
  isBuiltIn,
  lacking,
  matchesAny,
  may,
  outsideFences,
  type Principal,
  quote,
  ReachError,
  shellWord,
  webhookCapability,
} from "@agent-reach/protocol";
import { fencesBelow } from "../../task/heritage.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule, Submission } from "../rule.ts";

/**
 * A task needs its token's `call` right, every `allow` around it, and a place among its policy's `callers`. So does
 * whatever the mesh starts in its name: nothing is called for a caller that it could not call itself.
 */
export const fences: Rule = {
  admit({ record, world }, submission) {
    const { capability, onComplete } = record;
    const { policies } = world.roster;
    if (capability === builtIn.ask) checkAsker(submission);
    // A caller needs no right to hear of its own task, for as long as its token stands.
    else if (record.reports) checkLender(submission);
    else if (!isBuiltIn(capability)) checkCall(record, capability, submission, policies);
    if (onComplete) checkCall(record, onComplete, submission, policies);
    const outside = record.webhook && outsideFences(record.fences, webhookCapability);
    if (outside) throw outside;
    if (record.allow || record.fences) checkFenceSize(fencesBelow(record) ?? []);
    if (hasLimitedToken(record)) record.fallbacks = callableFallbacks(capability, submission.authority, policies);
  },
};

/** Whether an open breaker may send the task on to this capability. */
export function mayFallBackTo(record: TaskRecord, capability: string, policies: Policies): boolean {
  if (hasLimitedToken(record) && !record.fallbacks?.includes(capability)) return false;
  return !outsideFences(record.fences, capability) && isAmongCallers(record, capability, policies);
}

function hasLimitedToken({ tokenId }: TaskRecord): boolean {
  return tokenId !== undefined && tokenId !== adminGrant.tokenId;
}

/** A gate has no token at hand, so it is noted here. A configuration has no cycle of fallbacks. */
function callableFallbacks(from: string, authority: Principal, policies: Policies): string[] | undefined {
  let found: string[] | undefined;
  for (let next = policies.of(from)?.breaker?.fallback; next && "capability" in next; ) {
    if (!may(authority, "call", next.capability)) break;
    found = [...(found ?? []), next.capability];
    next = policies.of(next.capability)?.breaker?.fallback;
  }
  return found;
}

/** In this order, so that only those who hold the right learn anything of the capability. */
function checkCall(record: TaskRecord, capability: string, submission: Submission, policies: Policies): void {
  checkLender(submission);
  if (!hasRight(submission.authority, capability)) throw withoutRight(capability, submission);
  const outside = outsideFences(record.fences, capability);
  if (outside) throw outside;
  if (isAmongCallers(record, capability, policies)) return;
  throw denied(
    `${quote(record.caller)} is not among the "callers" in the policy of ${quote(capability)}; ` +
      'call as one of them, or add it there and "reach apply" the file',
  );
}

/** A plan's steps are each judged as their caller's, so whoever may call anything may ask for one. */
function hasRight(authority: Principal, capability: string): boolean {
  return may(authority, "call", capability) || (capability === doCapability && !!authority.grant?.rights.call?.length);
}

function isAmongCallers({ caller, onBehalfOf }: TaskRecord, capability: string, policies: Policies): boolean {
  const callers = policies.of(capability)?.callers;
  return !callers || matchesAny(callers, caller) || (onBehalfOf !== undefined && matchesAny(callers, onBehalfOf));
}

/** A question is no capability, so one that stands alone is open to whoever may take any part in tasks. */
function checkAsker(submission: Submission): void {
  checkLender(submission);
  const { identity, grant } = submission.authority;
  if (submission.parent || !grant || grant.rights.call?.length) return;
  if (grant.role) throw denied(`the ${grant.role}'s key starts nothing in its own name`);
  if (grant.rights.serve?.length) return;
  throw denied(`${quote(identity)} may not ask a question, which needs a token that was made with --call or --serve`);
}

function checkLender({ lender, authority }: Submission): void {
  if (!lender?.revoked) return;
  const remedy =
    lender.identity === authority.identity ? "retry it" : `apply its ${appliedFor(authority.identity)} again`;
  throw denied(
    `this work has the rights of the token ${authority.grant?.tokenId} of ${quote(lender.identity)}, which was ` +
      `revoked, so it starts nothing new; ${remedy} with another token`,
  );
}

function withoutRight(capability: string, { authority: { identity, grant }, lender, parent }: Submission): ReachError {
  if (grant?.role) {
    const cause = parent ? `, and task ${parent.taskId} has no token whose rights it could use` : "";
    const remedy = parent ? "; retry that with one or, if a trigger started it, apply its workflow again" : "";
    return denied(`the ${grant.role}'s key starts nothing in its own name${cause}${remedy}`);
  }
  if (!lender || lender.identity === identity) return lacking(identity, "call", capability);
  return denied(
    `${quote(identity)} has the rights of ${quote(lender.identity)}, who applied the ${appliedFor(identity)} and ` +
      `lacks the right "call" on ${quote(capability)}; apply it with a token that was made with --call ${shellWord(capability)}`,
  );
}

const appliedFor = (caller: string): string => (caller === probeCaller ? "probe" : "workflow");

function denied(message: string): ReachError {
  return new ReachError("PERMISSION_DENIED", message);
}
