// What a token is shown of the agents: those that it may read, and of the others only what it may call.
import { may, mayIn, type Principal } from "@agent-reach/protocol";
import type { ListedInstance } from "./directory.ts";
import type { ListedOffering } from "./offering-list.ts";

function seesWhole(principal: Principal, agent: string): boolean {
  return agent === principal.identity || mayIn(principal, "read", "agents", agent);
}

export function visibleOfferings(principal: Principal, offerings: ListedOffering[]): ListedOffering[] {
  return offerings.filter(
    ({ agent, capability }) => may(principal, "call", capability.name) || seesWhole(principal, agent),
  );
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
