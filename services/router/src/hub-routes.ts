import { adminGrant, type Grant, type Principal } from "@agent-reach/protocol";
import { AssemblyService } from "@agent-reach/protocol/assembly";
import { BlobService } from "@agent-reach/protocol/blob";
import { BoardService } from "@agent-reach/protocol/board";
import { ContextService } from "@agent-reach/protocol/context";
import { ProjectService } from "@agent-reach/protocol/project";
import { SearchService } from "@agent-reach/protocol/search";
import { TransferService } from "@agent-reach/protocol/transfer";
import type { Route } from "@agent-reach/service-kit";
import { countingReads } from "./monitoring/context-reads.ts";
import { passOn } from "./pass-on.ts";
import { contextScopeOf } from "./rules/context-scope/rule.ts";
import type { Scope, Shared } from "./scope.ts";
import type { Spaces } from "./spaces.ts";
import { currentAttempt } from "./task/attempt.ts";
import type { TaskRecord } from "./task/record.ts";

const forUsers = [
  ContextService,
  SearchService,
  AssemblyService,
  BlobService,
  BoardService,
  ProjectService,
  TransferService,
];

/** The hub trusts all that it is told of an attempt, so nothing of it but the id and the fence is the client's word. */
export function hubRoutes({ hub, limits, tally }: Shared, spaces: Spaces): Route[] {
  async function verify(principal: Principal): Promise<Principal> {
    if (!principal.attempt) return principal;
    const { taskId, fence } = principal.attempt;
    const { record, agent } = currentAttempt(
      principal.attempt,
      await spaces.of(principal).reader.task(taskId),
      principal,
    );
    const attempt = { taskId, fence, traceId: record.traceId, project: record.project };
    if (!principal.grant) return { ...principal, identity: agent, attempt };
    const grant = await grantFor(principal.grant, record, spaces.of(principal).scope);
    return { ...principal, grant, attempt: { ...attempt, ...contextScopeOf(record) } };
  }
  const counted = countingReads(hub, tally);
  return forUsers.map((service) => passOn(service, counted, verify, limits));
}

/** A run's decisions are written with its caller's rights, as its steps are submitted. */
async function grantFor(own: Grant, { tokenId }: TaskRecord, { tokens }: Scope): Promise<Grant> {
  if (own.role !== "orchestrator" || tokenId === undefined) return own;
  if (tokenId === adminGrant.tokenId) return adminGrant;
  const standing = await tokens.standingOf(tokenId);
  return standing && !standing.revoked ? standing.grant : own;
}
