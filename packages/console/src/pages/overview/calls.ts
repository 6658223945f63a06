// Who calls whom, from totals by caller, capability and agent.
import type { TotalsRow } from "../../mesh/wire.ts";
import { failuresOf } from "./measures.ts";

export type Kind = "caller" | "agent" | "workflow" | "action" | "unserved";

export interface Party {
  name: string;
  kind: Kind;
}

export interface Call {
  from: string;
  to: string;
  tasks: number;
  /** Those that succeeded or failed, which is what a share of failures is of. */
  judged: number;
  failures: number;
}

/** What these agents run is better known by its own name. */
const residents = new Map<string | undefined, Kind>([
  ["reach.orchestrator", "workflow"],
  ["reach.bridge", "action"],
]);

/** The busiest call first. Work that no agent took in this time leads to its capability, unless one serves it. */
export function callsOf(
  rows: readonly TotalsRow[],
  served: ReadonlySet<string>,
): { parties: Map<string, Party>; calls: Call[] } {
  const parties = new Map<string, Party>();
  const calls = new Map<string, Call>();
  const taken = new Set(rows.filter(({ agent }) => agent).map(({ capability }) => capability));
  for (const row of rows) {
    const { caller: from, capability, agent } = row;
    if (!from || !capability) continue;
    if (!agent && row.unfound === 0 && (served.has(capability) || taken.has(capability))) continue;
    const kind = agent ? (residents.get(agent) ?? "agent") : "unserved";
    const name = kind === "agent" ? (agent as string) : capability;
    // No name holds a line break.
    const to = kind === "unserved" ? `\n${name}` : name;
    const ended = row.succeeded + failuresOf(row) + row.canceled;
    const tasks = agent
      ? Math.max(row.found, ended)
      : taken.has(capability)
        ? row.unfound
        : Math.max(row.submitted, row.unfound);
    if (tasks === 0) continue;
    parties.set(to, { name, kind });
    if (!parties.has(from)) parties.set(from, { name: from, kind: "caller" });
    const call = calls.get(`${from}\n${to}`) ?? { from, to, tasks: 0, judged: 0, failures: 0 };
    call.tasks += tasks;
    call.judged += agent ? row.succeeded + failuresOf(row) : row.unfound;
    call.failures += agent ? failuresOf(row) : row.unfound;
    calls.set(`${from}\n${to}`, call);
  }
  return { parties, calls: [...calls.values()].sort((a, b) => b.tasks - a.tasks) };
}
