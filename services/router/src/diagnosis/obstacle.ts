// What keeps a queue's tasks from being taken. It is the same for them all, so alerts ask it of a queue alone.
import { allResidents, shellWord } from "@agent-reach/protocol";
import { counted } from "../alerts/words.ts";
import { explainAbsence } from "../fleet/absence.ts";
import type { Seat } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import { isFree } from "../routing/candidate.ts";
import { describeHold, explainExclusion } from "../routing/standings.ts";
import { rules } from "../rules/all.ts";
import type { Restraint } from "../rules/rule.ts";
import { type Demand, describeDemand } from "../task/selector.ts";
import { type Reading, readMeter } from "./meters.ts";
import type { Survey } from "./survey.ts";

export interface Obstacle {
  reason: Restraint["reason"] | "agent" | "slot" | "preference";
  message: string;
  nextStep: string;
  until?: number | undefined;
  /** The indexes of the tasks that have what it lacks. */
  heldIn?: string[] | undefined;
}

type Gauge = Restraint & Reading;

/** How one instance stands towards one capability. */
interface Standing {
  instance: string;
  gauges: Gauge[];
  slots: number;
  inUse: number;
  lingering: number;
  eligible: boolean;
}

const maxNamed = 3;

/** `wanted` is how many tasks must start for the wait to end. */
export async function obstacleTo(survey: Survey, demand: Demand, wanted: number): Promise<Obstacle> {
  const { seats } = survey.roster.match(demand);
  if (seats.length === 0) return withNoSeat(survey, demand);
  const { chooser } = survey.parts;
  if (!chooser.isContested(demand)) return obstacleAt(survey, demand, seats, wanted);
  const contest = chooser.contest(demand);
  if (contest.open.length === 0) return { reason: "agent", ...explainExclusion(contest, demand) };
  const favoured = contest.favoured.length > 0 ? contest.favoured : contest.open;
  const ids = new Set(favoured.map(({ contestant }) => contestant.instance));
  const preferred = seats.filter(({ member }) => ids.has(member.instance));
  // The contest goes by the latest roster, and the survey's may be too old to have any of them.
  const obstacle = await obstacleAt(survey, demand, preferred.length > 0 ? preferred : seats, wanted);
  const idle = contest.entries.find(
    (entry) => !favoured.includes(entry) && isFree(entry.contestant) && !entry.contestant.away,
  );
  if (!idle || obstacle.reason !== "slot") return obstacle;
  return { ...obstacle, reason: "preference", message: `${obstacle.message}; of the others, ${describeHold(idle)}` };
}

async function obstacleAt(survey: Survey, demand: Demand, seats: readonly Seat[], wanted: number): Promise<Obstacle> {
  const standings = await Promise.all(seats.map((seat) => standingOf(survey, seat)));
  const stops = standings.map(({ gauges }) => firmest(gauges.filter(({ room }) => room === 0)));
  const unstopped = standings.filter((_, index) => !stops[index]);
  if (unstopped.length === 0) return restrainedBy(stops as Gauge[]);

  const seeAgents = `see "reach agents --capability ${shellWord(demand.capability)}"`;
  const open = unstopped.filter(({ eligible }) => eligible);
  const silent = unstopped.filter(({ eligible }) => !eligible).map(({ instance }) => instance);
  const remarks = [
    ...messagesOf(stops.filter((stop) => stop !== undefined)),
    ...silent.slice(0, maxNamed).map((id) => `instance ${id} has stopped answering, so it gets no work`),
  ];
  if (open.length === 0) {
    return {
      reason: "agent",
      message: `no instance of ${describeDemand(demand)} takes work: ${remarks.join("; ")}`,
      nextStep: `check that its process runs, and that no handler blocks its event loop; ${seeAgents}`,
    };
  }
  const free = open.filter(({ slots, inUse }) => inUse < slots);
  // What room a meter has goes to the first of the queue, and those behind them still wait for the meter.
  const narrows = free.map(({ gauges }) => gauges.find(({ room }) => room < wanted));
  if (free.length > 0 && !narrows.includes(undefined)) return restrainedBy(narrows as Gauge[]);
  return forSlots(open, `${counted(open.length, "instance")} of ${describeDemand(demand)}`, remarks, seeAgents);
}

/** A pause stands whoever comes. Whether a limit would hold the tasks cannot be known until somebody does. */
async function withNoSeat(survey: Survey, demand: Demand): Promise<Obstacle> {
  // The roster knows nothing of a workflow or an action that was removed.
  const listed = await Promise.all(
    allResidents.map(({ kind }) => survey.score({ index: keys.busy(kind), member: demand.capability })),
  );
  const former = allResidents.find((_, i) => listed[i] !== undefined);
  const absence = explainAbsence(
    survey.roster,
    demand,
    survey.roster.residentOf(demand.capability) ?? former,
    survey.now,
  );
  const restraints = await restraintsOn(survey, demand.capability, demand.selector?.agent ?? "", "");
  const pause = restraints.find(({ meter }) => !meter);
  if (!pause) return { reason: "agent", ...absence };
  return {
    reason: pause.reason,
    message: `${pause.message}; also, ${absence.message}`,
    nextStep: `${pause.nextStep}, and ${absence.nextStep}`,
  };
}

async function restraintsOn(survey: Survey, capability: string, agent: string, instance: string): Promise<Restraint[]> {
  const taking = {
    capability,
    agent,
    instance,
    policy: survey.roster.policies.of(capability),
    pauses: await survey.pauses(),
  };
  return rules.restrain.flatMap((restrain) => restrain(taking));
}

function standingOf(survey: Survey, { member, offering }: Seat): Promise<Standing> {
  const { instance } = member;
  return survey.once(["standing", offering.capability, instance], async () => {
    const restraints = await restraintsOn(survey, offering.capability, offering.agent, instance);
    const [held, gauges] = await Promise.all([
      survey.size(keys.held(instance)),
      Promise.all(restraints.map(async (one) => ({ ...one, ...(await readMeter(survey, one.meter)) }))),
    ]);
    const load = survey.parts.loads.of(member);
    const { active, concurrency: slots, lingering } = load;
    const eligible = rules.eligible.every((rule) => rule({ instance, offering, load }, survey.parts.scope));
    // The claims count too, since this replica may have missed the holder's word on the load.
    return { instance, gauges, slots, inUse: Math.min(slots, Math.max(active, held)), lingering, eligible };
  });
}

/** The one that will last longest. */
function firmest(gauges: Gauge[]): Gauge | undefined {
  return gauges.find(({ until }) => until === undefined) ?? gauges.sort((a, b) => (b.until ?? 0) - (a.until ?? 0))[0];
}

function messagesOf(gauges: Gauge[]): string[] {
  return [...new Set(gauges.map(({ message }) => message))].slice(0, maxNamed);
}

/** Given one for each instance, it leads with the one that will give way first. */
function restrainedBy(gauges: Gauge[]): Obstacle {
  const yieldsAt = ({ meter, until }: Gauge): number => until ?? (meter ? 0 : Number.MAX_SAFE_INTEGER);
  const sorted = gauges.toSorted((a, b) => yieldsAt(a) - yieldsAt(b));
  const { reason, nextStep, until, meter } = sorted[0] as Gauge;
  const heldIn = meter?.kind === "places" ? [meter.index] : undefined;
  return { reason, message: messagesOf(sorted).join("; "), nextStep, until, heldIn };
}

function forSlots(open: Standing[], whose: string, remarks: string[], seeAgents: string): Obstacle {
  const sum = (of: "slots" | "inUse" | "lingering"): number => open.reduce((total, one) => total + one[of], 0);
  const [slots, inUse, lingering] = [sum("slots"), sum("inUse"), sum("lingering")];
  if (inUse < slots) {
    return {
      reason: "slot",
      message: [
        `${slots - inUse} of the ${counted(slots, "slot")} on ${whose} ${slots - inUse === 1 ? "is" : "are"} free, so it is about to move`,
        ...remarks,
      ].join("; "),
      nextStep: 'ask again in a moment; if it stays so, run "reach doctor"',
    };
  }
  const busy = slots === 1 ? `the only slot on ${whose} is busy` : `all ${slots} slots on ${whose} are busy`;
  const stuck = lingering > 0 ? `, ${lingering} of them with handlers that were aborted and have not stopped` : "";
  return {
    reason: "slot",
    message: [`${busy}${stuck}`, ...remarks].join("; "),
    nextStep:
      lingering > 0
        ? `make the handlers stop on task.signal, or restart their instance; ${seeAgents}`
        : `wait, start more instances, or raise their concurrency; ${seeAgents}`,
    heldIn: open.slice(0, maxNamed).map(({ instance }) => keys.held(instance)),
  };
}
