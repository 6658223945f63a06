// A task's handler may use its project and its entry, so a caller can give a task only those that it could use itself.
import { demandInProject, mayInProject, type Principal } from "@agent-reach/protocol";
import { HandOverService } from "@agent-reach/protocol/context";
import type { TaskSpec } from "@agent-reach/protocol/task";
import { contextScopeOf } from "../rules/context-scope/rule.ts";
import type { Scope } from "../scope.ts";
import type { TaskRecord } from "../task/record.ts";

function mayUse(giver: Principal, project: string): boolean {
  return mayInProject(giver, "read", project) && mayInProject(giver, "write", project);
}

/** False for one who has all the context, and so could hand over anything. */
export function isConfined(caller: Principal): boolean {
  return !mayUse(caller, "");
}

/** A project that the caller named is refused; one that the task would only inherit, it goes without. */
export async function handOver(
  { hub, limits }: Scope,
  caller: Principal,
  spec: TaskSpec,
  draft: TaskRecord,
  parent: TaskRecord | undefined,
): Promise<void> {
  // The parent's attempt is verified by the commit that stores its child.
  const attempt = parent && { taskId: parent.id, fence: "", project: parent.project, ...contextScopeOf(parent) };
  const giver = { ...caller, attempt };
  if (spec.project) {
    demandInProject(giver, "read", spec.project);
    demandInProject(giver, "write", spec.project);
  } else if (draft.project && !mayUse(giver, draft.project)) {
    draft.project = undefined;
  }
  if (!draft.contextId || draft.contextId === parent?.contextId) return;

  // While the hub is away, this fails the submit: a right that cannot be checked is not given.
  const options = { principal: giver, timeoutMs: limits.requestTimeoutMs };
  const { project, wholeLineage } = await hub.unary(
    HandOverService.method.checkHandOver,
    { id: draft.contextId },
    options,
  );
  if (!wholeLineage) draft.contextAlone = true;
  draft.project ??= parent?.project ?? (project !== "" && mayUse(giver, project) ? project : undefined);
}
