// Which of many like siblings get a line of their own.
import type { TraceNode, Usage } from "@agent-reach/sdk";

export interface Fold {
  folded: TraceNode[];
  /** Their capability, or else their kind. */
  of: string;
  usage: Usage | undefined;
}

/** This many like siblings are all shown. */
const maxUnfolded = 20;
/** Of more, this many are shown for each concern. */
const concerns: [most: number, applies: (node: TraceNode) => boolean][] = [
  [5, ({ state }) => state === "failed" || state === "timed_out"],
  [3, hidesFailure],
  [3, ({ createdAt, endedAt }) => createdAt !== undefined && endedAt === undefined],
];

/** It keeps their order, and a fold stands where the last of its kind did. */
export function fold(siblings: TraceNode[]): (TraceNode | Fold)[] {
  if (siblings.length <= maxUnfolded) return siblings;
  const groups = new Map<string, TraceNode[]>();
  for (const node of siblings.filter(({ declared }) => !declared)) {
    const of = node.capability ?? node.kind;
    groups.get(of)?.push(node) ?? groups.set(of, [node]);
  }
  const hidden = new Set<TraceNode>();
  const folds = new Map<TraceNode | undefined, Fold>();
  for (const [of, group] of groups) {
    if (group.length <= maxUnfolded) continue;
    const shown = new Set([group[0], ...concerns.flatMap(([most, applies]) => group.filter(applies).slice(0, most))]);
    const folded = group.filter((node) => !shown.has(node));
    for (const node of folded) hidden.add(node);
    folds.set(group.at(-1), { folded, of, usage: usageOf(folded) });
  }
  return siblings.flatMap((node) => [hidden.has(node) ? undefined : node, folds.get(node)].filter((line) => !!line));
}

/** Whether it went on from a failure, of its own or below it. */
function hidesFailure(node: TraceNode): boolean {
  return node.state !== "failed" && node.state !== "timed_out" && holdsFailure(node);
}

function holdsFailure({ state, children }: TraceNode): boolean {
  return state === "failed" || state === "timed_out" || state === "fell_back" || children.some(holdsFailure);
}

function usageOf(nodes: TraceNode[]): Usage | undefined {
  const usages = nodes.flatMap(({ usage }) => usage ?? []);
  const sum = (part: keyof Usage): number => usages.reduce((total, usage) => total + usage[part], 0);
  return usages[0] && { inputTokens: sum("inputTokens"), outputTokens: sum("outputTokens"), cost: sum("cost") };
}
