import { allResidents, type Observation, quote, type Resident } from "@agent-reach/protocol";
import { howToStart } from "../fleet/absence.ts";
import type { Roster } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";

/** For "reach doctor". It says nothing of a resident that the namespace does not need. */
export async function examineResidents(roster: Roster, reader: Reader): Promise<Observation[]> {
  const checks = [examine, examineOwn].flatMap((check) => allResidents.map((each) => check(each, roster, reader)));
  return (await Promise.all(checks)).flat();
}

const waiting = { Workflow: "request(s) in plain words wait", Action: "webhook(s) wait to be delivered" };

async function examineOwn(resident: Resident, roster: Roster, reader: Reader): Promise<Observation[]> {
  const { kind, service, ownCapability: capability } = resident;
  const count = await reader.size(keys.unfinished(capability));
  if (count === 0 || roster.match({ capability }).seats.length > 0) return [];
  const message = `${count} ${waiting[kind]}, and no ${service} runs`;
  return [{ level: "failure", check: service, message, nextStep: howToStart(resident) }];
}

async function examine(resident: Resident, roster: Roster, reader: Reader): Promise<Observation[]> {
  const { kind, noun, service: check, agent } = resident;
  const listed = await reader.range({ index: keys.busy(kind), limit: 1000 });
  const tasks = await Promise.all(listed.map(({ member }) => reader.size(keys.unfinished(member))));
  const busy = listed.filter((_, i) => tasks[i] !== 0).map(({ member }) => member);
  const { workflows, actions } = roster.policies;
  const names = [...new Set([...(kind === "Workflow" ? workflows : actions).keys(), ...busy])];
  if (names.length === 0) return [];
  const live = [...roster.members.values()].filter(({ card, draining }) => card.agent === agent && !draining);
  if (live.length > 0) {
    return [{ level: "ok", check, message: `${live.length} ${check}(s) run its ${names.length} ${noun}(s)` }];
  }
  const message = `it has ${names.length} ${noun}(s), such as ${quote(names[0] as string)}, and no ${check} runs`;
  return [{ level: "failure", check, message, nextStep: howToStart(resident) }];
}
