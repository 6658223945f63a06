import type { Trace, TraceNode } from "@agent-reach/sdk";
import { describeBudget, describeUsage, formatCost } from "./budget.ts";
import { type Cell, excerpt, table } from "./table.ts";
import { formatDuration, formatSpan } from "./times.ts";
import { type Fold, fold } from "./trace-folds.ts";
import { labelOf, noteOn, tally } from "./trace-words.ts";

export type Drawable = Pick<Trace, "tree" | "usage" | "budgets">;

export interface Row {
  label: string;
  note: string;
  /** A fold has only the usage. */
  node: Partial<TraceNode>;
  parent: Row | undefined;
}

const headings = ["TASK", "STATE", "AGENT", "ATTEMPTS", "START", "TOOK", "TOKENS", "COST", "ID", "NOTE"] as const;
export type Heading = (typeof headings)[number];

/** A trace as a table whose first column is the tree, and below that its totals. `all` folds nothing. */
export function drawTrace(trace: Drawable, all = false): string {
  const rows = rowsOf(trace.tree, all);
  const noted = rows.some(({ note }) => note !== "");
  const columns = headingsOf(trace).filter((heading) => noted || heading !== "NOTE");
  const body = rows.map((row) => cellsOf(row, trace)).map((cells) => columns.map((heading) => cells[heading]));
  return [table([columns, ...body]), totalsOf(trace)].filter(Boolean).join("\n\n");
}

export function rowsOf(tree: TraceNode[], all = false, noting = noteOn): Row[] {
  const rows: Row[] = [];
  function draw(nodes: TraceNode[], trunk: string, parent: Row | undefined): void {
    const lines = all ? nodes : fold(nodes);
    for (const [at, line] of lines.entries()) {
      const isLast = at === lines.length - 1;
      const branch = parent ? trunk + (isLast ? "└─ " : "├─ ") : "";
      if ("folded" in line) rows.push({ ...foldRow(branch, line), parent });
      else {
        const row = { label: branch + labelOf(line), note: noting(line, parent !== undefined), node: line, parent };
        rows.push(row);
        draw(line.children, parent ? trunk + (isLast ? "   " : "│  ") : "", row);
      }
    }
  }
  draw(tree, "", undefined);
  return rows;
}

function foldRow(branch: string, { folded, of, usage }: Fold): Omit<Row, "parent"> {
  return { label: `${branch}… ${folded.length} more (${excerpt(of, 40)})`, note: tally(folded), node: { usage } };
}

export function headingsOf({ usage }: Drawable): Heading[] {
  return headings.filter((heading) => usage !== undefined || (heading !== "TOKENS" && heading !== "COST"));
}

export function cellsOf({ label, note, node }: Row, { tree }: Drawable): Record<Heading, Cell> {
  const { state, agent, attempts, createdAt, endedAt, usage, kind } = node;
  // What has no task is recorded only when it is over, and what was reused took no time in this run.
  const isMoment = kind === "step" || node.taken === "reused" || (!node.taskId && node.children?.length === 0);
  return {
    TASK: label,
    STATE: state,
    AGENT: excerpt(agent, 40),
    ATTEMPTS: attempts,
    START: createdAt && `+${formatDuration(createdAt.getTime() - (tree[0]?.createdAt?.getTime() ?? 0))}`,
    TOOK: createdAt && !isMoment ? formatSpan(createdAt, endedAt) : undefined,
    TOKENS: usage && usage.inputTokens + usage.outputTokens,
    COST: usage && formatCost(usage.cost),
    ID: node.taskId,
    NOTE: note,
  };
}

/** The usage, and the budgets of the roots and of batches. Empty if there are none. */
export function totalsOf({ tree, usage, budgets }: Drawable): string {
  const rootIds = new Set(tree.map(({ taskId }) => taskId));
  return table([
    ...(usage ? [["usage", describeUsage(usage)]] : []),
    ...budgets
      .filter(({ of, name }) => of === "batch" || rootIds.has(name))
      .map((one) => ["budget", describeBudget(one) + (one.of === "batch" ? ` (batch ${excerpt(one.name)})` : "")]),
  ]);
}
