// What a token is shown of the agents: those that it may read, and of the others only what it may call.
import { demand, may, mayIn, type Principal } from "@agent-reach/protocol";
import type { ListedInstance } from "./directory.ts";
import type { ListedOffering } from "./offering-list.ts";

export function seesWhole(principal: Principal, agent: string): boolean {
  return agent === principal.identity || mayIn(principal, "read", "agents", agent);
}

/** To ask for one by a `name` that it may not see is refused, whether it exists or not: an empty list would say that it does not. */
export function visibleOfferings(principal: Principal, offerings: ListedOffering[], name: string): ListedOffering[] {
  const visible = offerings.filter(
    ({ agent, capability }) => may(principal, "call", capability.name) || seesWhole(principal, agent),
  );
  if (name !== "" && visible.length === 0 && !mayIn(principal, "read", "agents")) demand(principal, "call", name);
  return visible;
}

export function visibleInstances(principal: Principal, instances: ListedInstance[]): ListedInstance[] {
  if (mayIn(principal, "read", "agents")) return instances;
  return instances.flatMap((instance) => {
    const { state, sealed } = instance;
    if (seesWhole(principal, sealed.card.name)) return instance;
    const capabilities = sealed.card.capabilities.filter(({ name }) => may(principal, "call", name));
    if (capabilities.length === 0) return [];
    return {
      ...instance,
      state: { ...state, host: "", pid: 0, routerId: "" },
      sealed: { ...sealed, card: { ...sealed.card, capabilities } },
    };
  });
}
