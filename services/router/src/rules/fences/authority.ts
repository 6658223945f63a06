import { adminGrant, builtIn, isBuiltIn, mayIn, type Principal, residentNamed } from "@agent-reach/protocol";
import type { Inquiry } from "../../callers/inquiries.ts";
import type { Scope } from "../../scope.ts";
import { askedFor, holderOf, type TaskRecord } from "../../task/record.ts";
import type { Submission } from "../rule.ts";

/** Earlier work, or a workflow's trigger, whose rights a task takes in place of its sender's. */
export type Mandate = Pick<TaskRecord, "tokenId" | "onBehalfOf" | "allow">;

/** The token behind a mandate, as it stands now. */
export interface Lender {
  identity: string;
  revoked: boolean;
}

/** Finds whose task it is, and so whose rights it is judged by. */
export const findAuthority: Inquiry = (submission, draft, _spec, { scope }) => {
  const { principal, parent, mandate, retryOf } = submission;
  if (mandate) {
    draft.allow = mandate.allow;
    return borrow(mandate, submission, draft, scope);
  }
  const agent = parent?.task?.claim && holderOf(parent.task.claim).agent;
  if (parent?.task && agent && actsForCallers(agent, principal)) {
    draft.caller = parent.task.record.caller;
    return borrow(parent.task.record, submission, draft, scope);
  }
  draft.tokenId = principal.grant?.tokenId;
  // With no token, the record's word is better than the sender's.
  if (agent && !principal.grant) draft.caller = agent;
  if (retryOf && mayIn(principal, "admin", "tasks", askedFor(retryOf))) {
    const first = retryOf.onBehalfOf ?? retryOf.caller;
    if (first !== draft.caller) draft.onBehalfOf = first;
  }
  return undefined;
};

/** Who would be judged if this task's handler, which is `agent`'s, made a call. */
export async function authorityWithin(
  record: TaskRecord,
  agent: string,
  principal: Principal,
  { tokens }: Scope,
): Promise<Principal> {
  if (!actsForCallers(agent, principal)) return principal.grant ? principal : { ...principal, identity: agent };
  const { tokenId, caller: identity } = record;
  if (tokenId === undefined) return { ...principal, identity };
  if (tokenId === adminGrant.tokenId) return { ...principal, identity, grant: adminGrant };
  const standing = await tokens.standingOf(tokenId);
  return { ...principal, identity, grant: standing && !standing.revoked ? standing.grant : { tokenId, rights: {} } };
}

/** The mesh's own agents serve everybody, so what they start is the act of whoever called them. */
function actsForCallers(agent: string, { grant }: Principal): boolean {
  return residentNamed(agent) !== undefined && (!grant || grant.role !== undefined);
}

/** With no token to borrow from, the sender's own grant stands: a router has none, and a service's calls nothing. */
function borrow(
  { tokenId, onBehalfOf }: Mandate,
  submission: Submission,
  draft: TaskRecord,
  { namespace, tokens }: Scope,
): Promise<void> | undefined {
  draft.tokenId = tokenId;
  draft.onBehalfOf = onBehalfOf;
  const identity = draft.caller;
  submission.authority = { namespace, identity, grant: submission.principal.grant };
  if (tokenId === undefined) return undefined;
  if (tokenId === adminGrant.tokenId) {
    submission.authority.grant = adminGrant;
    return undefined;
  }
  // A run must be able to note what has happened, whatever has become of the token or the registry.
  if (isBuiltIn(draft.capability) && draft.capability !== builtIn.ask) return undefined;
  return tokens.standingOf(tokenId).then((standing) => {
    submission.authority.grant = standing?.grant ?? { tokenId, rights: {} };
    submission.lender = { identity: standing?.identity ?? identity, revoked: standing?.revoked ?? true };
  });
}
