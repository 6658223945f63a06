import { type Observation, orchestratorAgent, quote } from "@agent-reach/protocol";
import { howToStartOrchestrator } from "../fleet/absence.ts";
import type { Roster } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";

/** For "reach doctor". It says nothing of a namespace that needs no orchestrator. */
export async function examineOrchestrators(roster: Roster, reader: Reader): Promise<Observation[]> {
  const listed = await reader.range({ index: keys.runningWorkflows, limit: 1000 });
  const runs = await Promise.all(listed.map(({ member }) => reader.size(keys.unfinished(member))));
  const running = listed.filter((_, i) => runs[i] !== 0).map(({ member }) => member);
  const names = [...new Set([...roster.policies.workflows.keys(), ...running])];
  if (names.length === 0) return [];
  const check = "orchestrator";
  const live = [...roster.members.values()].filter(
    ({ card, draining }) => card.agent === orchestratorAgent && !draining,
  );
  if (live.length > 0) {
    return [{ level: "ok", check, message: `${live.length} orchestrator(s) run its ${names.length} workflow(s)` }];
  }
  const message = `it has ${names.length} workflow(s), such as ${quote(names[0] as string)}, and no orchestrator runs`;
  return [{ level: "failure", check, message, nextStep: howToStartOrchestrator }];
}
