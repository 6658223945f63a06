import type { Principal } from "./principal.ts";
import { type AreaRight, lacking, mayIn } from "./rights.ts";

/**
 * A handler reads and writes its task's project with no right. The project "" stands for the entries that have none,
 * which only a right to the whole area covers.
 */
export function mayInProject(principal: Principal, right: AreaRight, project: string): boolean {
  if (right !== "admin" && project !== "" && project === principal.attempt?.project) return true;
  return mayIn(principal, right, "context", project || undefined);
}

export function demandInProject(principal: Principal, right: AreaRight, project: string): void {
  if (mayInProject(principal, right, project)) return;
  throw lacking(principal.identity, right, project === "" ? "context" : `context:${project}`);
}
