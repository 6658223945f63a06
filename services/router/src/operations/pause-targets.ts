import { checkId, checkName, hasReason, quote, ReachError } from "@agent-reach/protocol";
import type { PauseTarget } from "@agent-reach/protocol/operator";
import { ListTasksRequestSchema } from "@agent-reach/protocol/router";
import { create } from "@bufbuild/protobuf";
import { type Pause, passesPauseOfEverything } from "../controls/pauses.ts";
import type { Roster } from "../fleet/roster.ts";
import { listTasks } from "../history/listing.ts";
import type { Space } from "../space.ts";
import { usualRootOf } from "../task/trace-id.ts";

export type Target = Pick<Pause, "kind" | "name">;

export async function targetOf(space: Space, given: PauseTarget | undefined): Promise<Target> {
  const { target } = given ?? {};
  if (target?.case === undefined || target.value === false) {
    throw new ReachError("INVALID_ARGUMENT", "there is no target; name a capability, an agent, a trace or everything");
  }
  if (target.case === "everything") return { kind: "everything", name: "" };
  if (target.case === "trace") return { kind: "trace", name: await traceOf(space, target.value) };
  checkName(`the ${target.case}`, target.value);
  return { kind: target.case, name: target.value };
}

/** The id of the trace that has this id, or this task. History is asked last, since it may be away. */
async function traceOf({ scope, reader, lookup, controls }: Space, id: string): Promise<string> {
  checkId("the trace or task", id);
  if ((await controls.refresh()).pauses.of("trace", id)) return id;
  const mayBeTrace = /^[0-9a-f]{32}$/.test(id);
  const stored = await reader.task(id);
  if (stored) return stored.record.traceId;
  // The task that has its digits may have joined another trace.
  if (mayBeTrace && (await reader.task(usualRootOf(id)))?.record.traceId === id) return id;
  const found = await lookup.find(id).catch((error) => {
    if (!hasReason(error, "NOT_FOUND")) throw error;
  });
  if (found) return found.task.record.traceId;
  if (mayBeTrace) {
    const request = create(ListTasksRequestSchema, { filter: { traceId: id }, limit: 1 });
    const { tasks } = await listTasks(scope, reader, request, scope.principal);
    if (tasks.length > 0) return id;
  }
  throw new ReachError("NOT_FOUND", `there is no trace or task ${id}; see "reach tasks"`);
}

/** A name that matches nothing is most often mistyped, but may be that of an agent yet to start. */
export function describeUnknown({ kind, name }: Target, roster: Roster): string | undefined {
  const meanwhile = "so this pause holds nothing until one does";
  if (kind === "capability" && !roster.knows(name)) {
    return `no agent has offered the capability ${quote(name)}, ${meanwhile}; see "reach capabilities"`;
  }
  if (kind === "agent" && ![...roster.capabilities()].some((capability) => offers(roster, name, capability))) {
    return `no agent that takes tasks has the name ${quote(name)}, ${meanwhile}; see "reach agents"`;
  }
  return undefined;
}

/** Whether some work is known to fall under both. What a trace will ask for is not known. */
export function overlap(a: Target, b: Target, roster: Roster): boolean {
  if (a.kind === "everything" || b.kind === "everything") {
    return ![a, b].some(({ kind, name }) => kind === "capability" && passesPauseOfEverything(name));
  }
  if (a.kind === "agent" && b.kind === "capability") return offers(roster, a.name, b.name);
  return a.kind === "capability" && b.kind === "agent" && offers(roster, b.name, a.name);
}

function offers(roster: Roster, agent: string, capability: string): boolean {
  return roster.match({ capability }).known.some(({ offering }) => offering.agent === agent);
}
