import {
  demand,
  type Principal,
  quote,
  ReachError,
  type Resident,
  residentNamed,
  shellWord,
} from "@agent-reach/protocol";
import type { AgentCard } from "@agent-reach/protocol/registry";
import type { Roster } from "../fleet/roster.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";

interface Parts {
  roster: RosterFollower;
  reader: Reader;
}

/** Refuses a card that is in another's name, or that offers what its token may not serve. */
export async function checkCard(parts: Parts, principal: Principal, { name, capabilities }: AgentCard): Promise<void> {
  const { identity, grant } = principal;
  if (!grant) return;
  const resident = residentNamed(name);
  if (name !== identity && resident) {
    const advice = `choose another, or give the ${resident.service} its REACH_SERVICE_KEY`;
    throw new ReachError("PERMISSION_DENIED", `${quote(name)} is the ${resident.service}'s name; ${advice}`);
  }
  if (name !== identity && grant.role !== "admin") {
    throw new ReachError(
      "PERMISSION_DENIED",
      `the token of ${quote(identity)} cannot serve as the agent ${quote(name)}; give the agent the token's ` +
        `identity as its name, or make it a token with "reach token create ${shellWord(name)}"`,
    );
  }
  const offered = capabilities.map((capability) => capability.name);
  for (const capability of offered) demand(principal, "serve", capability);
  if (resident) await checkDeclared(parts, resident, offered);
}

async function checkDeclared({ roster, reader }: Parts, resident: Resident, offered: string[]): Promise<void> {
  const unknownTo = (view: Roster): string[] => offered.filter((name) => !isKnownAs(resident, name, view));
  if (unknownTo(await roster.view()).length === 0) return;
  // It may have read the configuration through another router, or be finishing the tasks of one that was removed.
  const unknown = unknownTo(await roster.refresh());
  const busy = await Promise.all(unknown.map((member) => reader.score({ index: keys.busy(resident.kind), member })));
  const stray = unknown.find((_, at) => busy[at] === undefined);
  if (stray === undefined) return;
  throw new ReachError(
    "PERMISSION_DENIED",
    `the ${resident.service} serves only what is declared, and ${quote(stray)} is not ${resident.aNoun}`,
  );
}

/** What it offers already counts, so that a removal just before it reconnects does not cost it its attempts. */
function isKnownAs({ kind, agent, ownCapability }: Resident, capability: string, roster: Roster): boolean {
  if (capability === ownCapability) return true;
  const { workflows, actions } = roster.policies;
  if ((kind === "Workflow" ? workflows : actions).has(capability)) return true;
  return roster.match({ capability }).known.some(({ offering }) => offering.agent === agent);
}
