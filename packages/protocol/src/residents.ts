import { ReachError } from "./errors.ts";
import { quote } from "./names.ts";
import { doCapability } from "./planning.ts";
import { webhookCapability } from "./webhook.ts";

/**
 * An agent that offers each document of one kind as a capability, in every namespace. The configuration, and not its
 * card, says which can be called and with what.
 */
export interface Resident {
  kind: "Workflow" | "Action";
  /** What messages call one such document. */
  noun: string;
  aNoun: string;
  /** As `reach service` names it. */
  service: string;
  agent: string;
  /** What it offers with no document, in a namespace that has lately had tasks for it. */
  ownCapability: string;
}

export const orchestratorAgent = "reach.orchestrator";
export const bridgeAgent = "reach.bridge";

export const residents = {
  orchestrator: {
    kind: "Workflow",
    noun: "workflow",
    aNoun: "a workflow",
    service: "orchestrator",
    agent: orchestratorAgent,
    ownCapability: doCapability,
  },
  bridge: {
    kind: "Action",
    noun: "action",
    aNoun: "an action",
    service: "bridge",
    agent: bridgeAgent,
    ownCapability: webhookCapability,
  },
} as const satisfies Record<string, Resident>;

export const allResidents: readonly Resident[] = Object.values(residents);

export const residentNamed = (agent: string): Resident | undefined => allResidents.find((each) => each.agent === agent);

/** Undefined for any capability but a resident's own. */
export const residentServing = (capability: string): Resident | undefined =>
  allResidents.find((each) => each.ownCapability === capability);

/** Undefined for a kind whose documents are not capabilities. */
export const residentFor = (kind: string): Resident | undefined => allResidents.find((each) => each.kind === kind);

/** For the `kind` of a request. */
export function checkedResidentFor(kind: string): Resident {
  const resident = residentFor(kind);
  if (resident) return resident;
  const known = allResidents.map((each) => quote(each.kind)).join(" or ");
  throw new ReachError("INVALID_ARGUMENT", `the kind is ${quote(kind)}; give ${known}`);
}
