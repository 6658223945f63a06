// What a line of a trace says of its node.

import type { TraceNode } from "@agent-reach/sdk";
import { describeBudget } from "./budget.ts";
import { counted } from "./counted.ts";
import { excerpt } from "./table.ts";
import { formatDuration } from "./times.ts";

const maxNameLength = 40;
const maxRemarkLength = 100;
const takenWords = { reused: "reused", cached: "cached", joined: "joined by its idempotency key" };

/** Such as `text.clean`, `clean[3] (text.clean)`, `draft (step)` or `sleep 5m0s`. */
export function labelOf({ kind, name, capability, sleepMs }: TraceNode): string {
  if (kind === "round" && name) return name;
  const words = [
    kind === "task" && capability ? undefined : kind,
    capability && shownName(capability),
    sleepMs === undefined ? undefined : formatDuration(sleepMs),
  ];
  const what = words.filter(Boolean).join(" ");
  return name === undefined ? what : `${shownName(name)} (${what})`;
}

/** One that could pass for a branch of the tree or for a fold is quoted. */
function shownName(name: string): string {
  const shown = excerpt(name, maxNameLength);
  return /^[\p{L}\p{N}_]/u.test(shown) ? shown : `"${shown}"`;
}

/** A root's budget is among the totals, so only a `nested` node's is here. */
export function noteOn(node: TraceNode, nested: boolean): string {
  const { kind, error, waitingFor, question, by, verdict, taken, budget, followsOn } = node;
  const notes = [
    followsOn && "follows on",
    taken && takenWords[taken],
    kind === "forEach" && describeItems(node),
    question !== undefined && `"${excerpt(question)}"`,
    by !== undefined && `${kind === "question" ? "answered" : "approved"} by ${excerpt(by, maxNameLength)}`,
    verdict !== undefined && `verdict: ${excerpt(verdict)}`,
    nested && budget && `budget: ${describeBudget(budget)}`,
    error && excerpt(`${error.reason}: ${error.message}`, maxRemarkLength),
    waitingFor && describeWait(node, waitingFor),
  ];
  return notes.filter(Boolean).join("; ");
}

function describeWait({ kind, children }: TraceNode, wait: NonNullable<TraceNode["waitingFor"]>): string {
  const until = wait.until && `until ${wait.until.toISOString()}`;
  if (kind === "question") return until ? `waits for a person ${until}` : "waits for a person";
  if (kind === "sleep" && until) return until;
  // The lines below it say that better.
  return wait.reason === "children" && children.length > 0 ? "" : excerpt(wait.message, maxRemarkLength);
}

function describeItems({ items, children }: TraceNode): string {
  if (items === undefined) return tally(children);
  const count = counted(items, "item");
  return children.length > 0 ? `${count}: ${tally(children)}` : count;
}

/** Such as `9997 succeeded, 3 failed`. */
export function tally(nodes: readonly { state: string }[]): string {
  const counts = new Map<string, number>();
  for (const { state } of nodes) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([state, count]) => `${count} ${state}`)
    .join(", ");
}
