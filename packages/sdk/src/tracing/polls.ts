// A gathering or a decision is several children of one task, whose keys begin alike.
import { builtIn } from "@agent-reach/protocol";
import type { TaskInfo } from "../caller/task-info.ts";
import { groupNode, isUnderWay, nameOf, type Parts, stateUnderWay } from "./nodes.ts";
import type { TraceNode, TraceState } from "./trace.ts";

/** By what follows the poll's own key and a slash: an agent's name, or one of the SDK's that begin with "~". */
export type PollParts = Map<string, TaskInfo>;

const opening = "/~panel";

/** The nodes of a handler's children, where each poll's make one. */
export function withPolls(parts: Parts, children: readonly TaskInfo[]): TraceNode[] {
  const polls = new Map<string, PollParts>();
  for (const { capability, key } of children) {
    if (capability === builtIn.step && key?.endsWith(opening)) polls.set(key.slice(0, -opening.length), new Map());
  }
  const places = children.flatMap((child): (TaskInfo | string)[] => {
    const key = child.key ?? "";
    // Both a poll's key and an agent's name may have slashes.
    for (let end = key.lastIndexOf("/"); end > 0; end = key.lastIndexOf("/", end - 1)) {
      const poll = polls.get(key.slice(0, end))?.set(key.slice(end + 1), child);
      if (poll) return poll.size === 1 ? [key.slice(0, end)] : [];
    }
    return [child];
  });
  return places.map((place) => {
    if (typeof place !== "string") return parts.grow(place);
    const poll = polls.get(place) as PollParts;
    const decides = place.startsWith("decide-") || ["~record", "~ballots"].some((part) => poll.has(part));
    return { ...pollNode(parts, decides ? "decide" : "gather", poll), name: nameOf(place) };
  });
}

/** `state` is for whoever knows it better than the parts can tell. */
export function pollNode(parts: Parts, kind: "gather" | "decide", poll: PollParts, state?: TraceState): TraceNode {
  const record = poll.get("~record");
  const count = record ?? poll.get("~ballots");
  const missing = (count && parts.details.missing.get(count.id)) ?? [];
  const children = [...poll]
    .filter(([, { capability }]) => capability !== builtIn.step)
    .map(([part, task]): TraceNode => {
      const node = parts.grow(task);
      if (part === "~arbiter") return { ...node, name: "arbiter" };
      // A voter's task succeeds whatever it gives.
      const invalid = missing.find(({ agent, reason }) => agent === task.agent && reason === "INVALID_OUTPUT");
      const error = node.error ?? (invalid && { reason: invalid.reason, message: invalid.message });
      return { ...node, name: part.replace(/^~/, ""), error };
    });
  const allReplied = kind === "gather" && children.length > 0 && children.every((one) => one.state === "succeeded");
  const isOpen = isUnderWay(parts.parent) && (kind === "decide" || children.length === 0 || children.some(isUnderWay));
  const own = record || poll.has("~closed") || allReplied ? "succeeded" : isOpen ? stateUnderWay(children) : undefined;
  const unfinished = parts.parent.state === "canceled" ? "canceled" : "failed";
  const node = groupNode(kind, state ?? own ?? unfinished, children, [...poll.values()]);
  return {
    ...node,
    taken: record?.reusedFrom ? "reused" : undefined,
    ...(record && parts.details.facts.get(record.id)),
  };
}
