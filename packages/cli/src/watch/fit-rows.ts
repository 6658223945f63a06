// Which lines of a tree a window that is too low for them all has.
import type { Row } from "../output/task-tree.ts";
import { ancestorsOf } from "./focus.ts";

/** The lowest is kept first. Folds have no state, and say how far a large step has come. */
const ranks: Record<string, number> = {
  running: 1,
  assigned: 1,
  failed: 2,
  timed_out: 2,
  waiting: 3,
  queued: 3,
  suspended: 3,
  fell_back: 4,
  pending: 5,
};
const [foldRank, endedRank] = [3, 6];

/** At most `most` of them, in their order, each with all that it hangs from. `focus` stays even if those cannot. */
export function fitRows(rows: Row[], most: number, focus: Row | undefined): Row[] {
  if (rows.length <= most) return rows;
  const counts = new Map<number, number>();
  const turns = rows.map((row) => {
    const { state, endedAt, declared } = row.node;
    const rank = state ? (ranks[state] ?? endedRank) : foldRank;
    const place = counts.get(rank) ?? 0;
    counts.set(rank, place + 1);
    // The first few of each concern come before more of any, so that a hundred that run hide no failure.
    // Before even those come a workflow's own steps that run or have failed.
    const isFirst = place < 3 && rank < endedRank;
    const round = declared && rank < foldRank ? 0 : isFirst ? 1 : 2;
    return { row, round, rank, endedMs: endedAt?.getTime() ?? 0 };
  });
  turns.sort((a, b) => a.round - b.round || a.rank - b.rank || b.endedMs - a.endedMs);
  const kept = new Set((focus ? [focus, ...ancestorsOf(focus)] : rows.slice(0, 1)).slice(0, most));
  for (const { row } of turns) {
    const missing: Row[] = [];
    for (let above: Row | undefined = row; above && !kept.has(above); above = above.parent) missing.push(above);
    if (kept.size + missing.length <= most) for (const one of missing) kept.add(one);
    if (kept.size >= most) break;
  }
  return rows.filter((row) => kept.has(row));
}
