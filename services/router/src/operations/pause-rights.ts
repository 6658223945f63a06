import { demandIn, mayIn, type Principal } from "@agent-reach/protocol";
import type { PauseTarget } from "@agent-reach/protocol/operator";
import type { Pause } from "../controls/pauses.ts";

/** A trace may come to any capability, so to pause one takes as much as to pause everything. */
export function demandPause(principal: Principal, given: PauseTarget | undefined): void {
  const { target } = given ?? {};
  if (target?.case === "agent") demandIn(principal, "admin", "agents", target.value);
  else if (target?.case === "capability") demandIn(principal, "admin", "tasks", target.value);
  else if (target?.case) demandIn(principal, "admin", "tasks");
}

export function maySeePause(principal: Principal, { kind, name }: Pause): boolean {
  if (kind === "everything" || mayIn(principal, "read", "tasks")) return true;
  return kind !== "trace" && mayIn(principal, "read", kind === "agent" ? "agents" : "tasks", name);
}
