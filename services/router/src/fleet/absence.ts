import { doCapability, quote, type Resident, residents, shellWord, webhookCapability } from "@agent-reach/protocol";
import { spoken } from "../alerts/words.ts";
import { type Demand, describeDemand, type Selector } from "../task/selector.ts";
import { selects } from "./card.ts";
import type { Roster, Seat } from "./roster.ts";

interface Exclusion {
  because: string;
  remedy: string;
}

const maxNamed = 5;

export const howToStart = ({ service }: Resident): string =>
  `start one with "reach service ${service}", or restart one that was drained; if one runs, its log says what fails`;

/**
 * For a demand that has no seat: which part of its selector leaves out which of the capability's live instances.
 * `now` is for words that are read at once. Those that are stored, as in a task's error, give the date.
 */
export function explainAbsence(
  roster: Roster,
  demand: Demand,
  resident: Resident | undefined = roster.residentOf(demand.capability),
  now?: number,
): { message: string; nextStep: string } {
  const { capability, selector = {} } = demand;
  const live = roster
    .match({ capability })
    .known.flatMap(({ offering, members }) => members.map((member): Seat => ({ member, offering })));
  if (capability === webhookCapability && live.length === 0) {
    return { message: "no bridge delivers webhooks here", nextStep: howToStart(residents.bridge) };
  }
  if (capability === doCapability && live.length === 0) {
    const nextStep = `${howToStart(residents.orchestrator)}; REACH_PLANNER_URL and REACH_PLANNER_MODEL give it a model`;
    return { message: "no orchestrator is here to plan it", nextStep };
  }
  if (resident && live.length === 0) {
    return {
      message: `no ${resident.service} runs the ${resident.noun} ${quote(capability)}`,
      nextStep: howToStart(resident),
    };
  }
  const named = live.slice(0, maxNamed).map((seat) => ({ ...seat, ...exclusionOf(selector, seat) }));
  const lastSeenAt = roster
    .match(demand)
    .known.reduce((latest, known) => (known.members.length > 0 ? latest : Math.max(latest, known.lastSeenAt)), 0);
  const seen =
    now === undefined ? `at ${new Date(lastSeenAt).toISOString()}` : `${spoken(Math.max(0, now - lastSeenAt))} ago`;
  const facts = [
    ...named.map(
      ({ member, offering, because }) => `instance ${member.instance} of ${quote(offering.agent)} ${because}`,
    ),
    live.length > maxNamed && `${live.length - maxNamed} more instance(s) are left out too`,
    lastSeenAt > 0 && `one that matches was last seen ${seen}`,
    !roster.knows(capability) && "it was forgotten, or never registered",
  ].filter(Boolean);
  const steps = [
    selector.instance !== undefined && !roster.members.has(selector.instance)
      ? "that instance is not attached, and a new process has a new id: unless it comes back, submit the task anew"
      : `start an agent that ${live.length > 0 ? "matches" : "offers it"}`,
    ...new Set(named.map(({ remedy }) => remedy).filter(Boolean)),
  ];
  return {
    message: `no live agent offers ${describeDemand(demand)}${facts.length > 0 ? ` (${facts.join("; ")})` : ""}`,
    nextStep: `${steps.join(", or ")}; see "reach agents --capability ${shellWord(capability)}"`,
  };
}

export function exclusionOf(selector: Selector, { member, offering }: Seat): Exclusion {
  const { agent, instance, tags = [], version, refusedBy, declinedBy } = selector;
  const without = (option: string, because: string): Exclusion => ({
    because,
    remedy: `submit it with another "${option}"`,
  });
  if (!selects({ agent }, offering)) return without("agent", "is of another agent");
  if (instance !== undefined && instance !== member.instance) return without("instance", "is another instance");
  const lacking = tags.filter((tag) => !offering.tags.includes(tag));
  if (lacking.length > 0) return without("agentTags", `lacks the tag ${quote(lacking.join(", "))}`);
  if (!selects({ version }, offering)) return without("version", `has version ${offering.version}`);
  if (!selects({ refusedBy }, offering)) {
    return {
      because: `has version ${offering.version}, whose schema refuses the input`,
      remedy: "submit an input that the live version accepts",
    };
  }
  if (declinedBy?.includes(member.instance)) {
    return { because: "has declined the task", remedy: "wait until it is offered again to those that declined" };
  }
  return { because: "is draining", remedy: "" };
}
