// The table of `reach trace`, in a window of any width.
import stringWidth from "string-width";
import { printable } from "../output/printable.ts";
import { cellsOf, type Drawable, type Heading, headingsOf, type Row } from "../output/task-tree.ts";
import { clip, clipStart, pad } from "../output/widths.ts";
import type { Activity } from "./activity.ts";

export interface Look {
  width: number;
  colours: boolean;
  /** For a task that is being listened to. */
  activityOf?: (row: Row) => Pick<Activity, "remark" | "text"> | undefined;
}

const gap = "  ";
/** Columns give way in this order, each while the notes have less room than it names. */
const dispensable: [Heading, noteWidth: number][] = [
  ["ID", 60],
  ["START", 50],
  ["ATTEMPTS", 50],
  ["COST", 40],
  ["TOKENS", 30],
  ["AGENT", 30],
  ["TOOK", 10],
];
/** So that columns do not shift as states and times change. */
const leastWidths: Partial<Record<Heading, number>> = { STATE: 9, START: 6, TOOK: 6 };
const leastLabelWidth = 24;
const [red, green, yellow, cyan, dim] = [31, 32, 33, 36, 2];
const stateColours: Record<string, number> = {
  succeeded: green,
  failed: red,
  timed_out: red,
  running: cyan,
  assigned: cyan,
  waiting: yellow,
  queued: yellow,
  fell_back: yellow,
  pending: dim,
  skipped: dim,
  not_run: dim,
};

/** A line of headings, and one for each row. */
export function fitColumns(rows: Row[], trace: Drawable, { width, colours, activityOf }: Look): string[] {
  const body = rows.map((row) => ({ row, cells: cellsOf(row, trace) }));
  const textOf = (cell: unknown): string => printable(String(cell ?? "")) || "-";
  const widest = (heading: Heading): number =>
    body.reduce((most, { cells }) => Math.max(most, stringWidth(textOf(cells[heading]))), heading.length);
  const widths = new Map(
    headingsOf(trace)
      .filter((heading) => heading !== "NOTE")
      .map((heading) => [heading as Heading, Math.max(widest(heading), leastWidths[heading] ?? 0)]),
  );
  const room = (): number => [...widths.values()].reduce((left, taken) => left - taken - gap.length, width);
  // While it is live any line may get a note, and the columns must not change for that.
  const longestNote = activityOf ? width : rows.some(({ note }) => note) ? widest("NOTE") : 0;
  const lack = (noteWidth: number): number => Math.min(noteWidth, longestNote) - room();
  for (const [heading, noteWidth] of dispensable) {
    if (heading === "TOOK") {
      const label = widths.get("TASK") ?? 0;
      widths.set("TASK", Math.min(label, Math.max(label - lack(20), Math.min(leastLabelWidth, width >> 1))));
    }
    if (lack(noteWidth) > 0) widths.delete(heading);
  }

  const paint = (text: string, colour: number | undefined): string =>
    colours && colour ? `\u001b[${colour}m${text}\u001b[0m` : text;
  const lineOf = (cellOf: (heading: Heading) => string, note: string): string => {
    const cells = [...widths].map(([heading, most]) => pad(clip(cellOf(heading), most), most));
    return clip([...cells, note].join(gap).trimEnd(), width);
  };
  const labelWidth = widths.get("TASK") ?? 0;
  return [
    paint(lineOf(String, longestNote > 0 && room() >= "NOTE".length ? "NOTE" : ""), dim),
    ...body.map(({ row, cells }) => {
      const line = lineOf((heading) => textOf(cells[heading]), noteOf(row, activityOf?.(row), room()));
      const { state = "" } = row.node;
      const at = pad(clip(textOf(cells.TASK), labelWidth), labelWidth).length + gap.length;
      if (!state || !line.startsWith(state, at)) return line;
      return line.slice(0, at) + paint(state, stateColours[state]) + line.slice(at + state.length);
    }),
  ];
}

/** What a running task says takes the place of its note. Of its text, the end is what moves. */
function noteOf({ note }: Row, activity: Pick<Activity, "remark" | "text"> | undefined, width: number): string {
  const remark = printable(activity?.remark ?? "");
  const text = printable((activity?.text ?? "").replace(/\s+/g, " ").trim());
  if (!text) return clip(remark || printable(note), width);
  const lead = remark && `${clip(remark, Math.floor(width / 2))}${gap}`;
  return lead + clipStart(text, width - stringWidth(lead));
}
