import type { Trace, TraceNode } from "@agent-reach/sdk";
import { describeBudget, describeUsage, formatCost } from "./budget.ts";
import { type Cell, excerpt, table } from "./table.ts";
import { formatDuration, formatSpan } from "./times.ts";
import { type Fold, fold } from "./trace-folds.ts";
import { labelOf, noteOn, tally } from "./trace-words.ts";

interface Row {
  label: string;
  note: string;
  /** A fold has only the usage. */
  node: Partial<TraceNode>;
}

/** A trace as a table whose first column is the tree, and below that its totals. `all` folds nothing. */
export function drawTrace({ tree, usage, budgets }: Pick<Trace, "tree" | "usage" | "budgets">, all = false): string {
  const rows: Row[] = [];
  function draw(nodes: TraceNode[], trunk: string | undefined): void {
    const lines = all ? nodes : fold(nodes);
    for (const [at, line] of lines.entries()) {
      const isLast = at === lines.length - 1;
      const branch = trunk === undefined ? "" : trunk + (isLast ? "└─ " : "├─ ");
      if ("folded" in line) rows.push(foldRow(branch, line));
      else {
        rows.push({ label: branch + labelOf(line), note: noteOn(line, trunk !== undefined), node: line });
        draw(line.children, trunk === undefined ? "" : trunk + (isLast ? "   " : "│  "));
      }
    }
  }
  draw(tree, undefined);

  const rootIds = new Set(tree.map(({ taskId }) => taskId));
  const totals = [
    ...(usage ? [["usage", describeUsage(usage)]] : []),
    ...budgets
      .filter(({ of, name }) => of === "batch" || rootIds.has(name))
      .map((one) => ["budget", describeBudget(one) + (one.of === "batch" ? ` (batch ${excerpt(one.name)})` : "")]),
  ];
  const drawn = tableOf(rows, tree[0]?.createdAt?.getTime() ?? 0, usage !== undefined);
  return totals.length > 0 ? `${drawn}\n\n${table(totals)}` : drawn;
}

function foldRow(branch: string, { folded, of, usage }: Fold): Row {
  return { label: `${branch}… ${folded.length} more (${excerpt(of, 40)})`, note: tally(folded), node: { usage } };
}

function tableOf(rows: Row[], startMs: number, metered: boolean): string {
  const noted = rows.some(({ note }) => note !== "");
  const arrange = (main: Cell[], usage: Cell[], id: Cell, note: Cell): Cell[] => [
    ...main,
    ...(metered ? usage : []),
    id,
    ...(noted ? [note] : []),
  ];
  const cellsOf = ({ label, note, node }: Row): Cell[] => {
    const { state, agent, attempts, createdAt, endedAt, usage, kind } = node;
    const start = createdAt && `+${formatDuration(createdAt.getTime() - startMs)}`;
    // What has no task is recorded only when it is over, and what was reused took no time in this run.
    const isMoment = kind === "step" || node.taken === "reused" || (!node.taskId && node.children?.length === 0);
    const took = createdAt && !isMoment ? formatSpan(createdAt, endedAt) : undefined;
    const used = [usage && usage.inputTokens + usage.outputTokens, usage && formatCost(usage.cost)];
    return arrange([label, state, excerpt(agent, 40), attempts, start, took], used, node.taskId, note);
  };
  const heading = arrange(["TASK", "STATE", "AGENT", "ATTEMPTS", "START", "TOOK"], ["TOKENS", "COST"], "ID", "NOTE");
  return table([heading, ...rows.map(cellsOf)]);
}
