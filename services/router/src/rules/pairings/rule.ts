import { checkId, residentNamed } from "@agent-reach/protocol";
import type { Inquiry } from "../../callers/inquiries.ts";
import type { Change } from "../../task/change.ts";
import { agentOf, type TaskRecord } from "../../task/record.ts";
import { prefer } from "../../task/selector.ts";
import type { Rule } from "../rule.ts";

/** Under `adaptive`, work that comes after one agent's is learned apart from work that comes after another's. */
export const pairings: Rule = {
  admit(change, { parent, dependencies = [] }) {
    if (change.record.upstream !== undefined) return;
    noteUpstream(change, parent?.task && agentOf(parent.task));
    const latest = dependencies.toSorted((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0)).at(-1);
    if (latest) noteDependency(change, latest);
  },

  gate({ record, policy }) {
    if (record.upstream !== undefined)
      prefer(record, "after", policy?.strategy === "adaptive" ? record.upstream : undefined);
    return undefined;
  },
};

/** Of several, the one that ends last counts. */
export function noteDependency(change: Change, { state, attempts }: TaskRecord): void {
  if (state === "succeeded") noteUpstream(change, attempts.at(-1)?.agent);
}

/** The orchestrator and the bridge run everybody's work, and so say nothing of it. */
const isTelling = (agent: string | undefined): agent is string => agent !== undefined && !residentNamed(agent);

function noteUpstream({ record, policy }: Change, agent: string | undefined): void {
  if (policy?.strategy === "adaptive" && isTelling(agent)) record.upstream = agent;
}

/** A parent may name the sibling whose output a child works on. That is still in the store, as its parent lives. */
export const findUpstream: Inquiry = (_submission, draft, { parent, upstreamTaskId }, { reader, roster }) => {
  if (!parent || !upstreamTaskId || roster.policies.of(draft.capability)?.strategy !== "adaptive") return undefined;
  checkId("the upstream task's id", upstreamTaskId);
  return reader.task(upstreamTaskId).then((sibling) => {
    const agent = sibling?.record.parentId === parent.taskId ? agentOf(sibling) : undefined;
    if (isTelling(agent)) draft.upstream = agent;
  });
};
