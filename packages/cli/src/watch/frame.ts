// One picture of a watched task: its tree, its totals, what to do about a wait, and the text that it streams.
import type { ReachError } from "@agent-reach/protocol";
import { printable } from "../output/printable.ts";
import { excerpt } from "../output/table.ts";
import { type Row, totalsOf } from "../output/task-tree.ts";
import { tally } from "../output/trace-words.ts";
import { clip, wrap } from "../output/widths.ts";
import { fitColumns, type Look } from "./fit-columns.ts";
import { fitRows } from "./fit-rows.ts";
import { focusOf, hasFailed, needsHelp } from "./focus.ts";
import type { Sighting } from "./tree-poll.ts";

export interface Scene {
  sighting: Sighting | undefined;
  trouble: ReachError | undefined;
  /** The watched task's own. */
  text: string;
}

/** Prose is hard to read in longer lines. */
const maxTextWidth = 120;
const maxErrorLength = 300;

/** `rows` are those of the tree that are among the `lines`. */
export function frameOf(scene: Scene, look: Look, height: number): { lines: string[]; rows: Row[] } {
  const { sighting } = scene;
  const all = sighting?.rows ?? [];
  const focus = focusOf(all);
  const footer = squeezed(footerOf(scene, focus, look.width), Math.floor((height - 1) / 2));
  const text = lastLinesOf(scene.text, look.width, height);
  const free = height - footer.length - 1;
  // The text has what the tree leaves, and at least a third if it needs that.
  const treeHeight = Math.max(1, free - Math.min(spaced(text).length, Math.floor(free / 3)));
  const rows = fitRows(all, all.length > treeHeight ? Math.max(1, treeHeight - 1) : treeHeight, focus);
  const rest = treeHeight > 1 ? leftOut(all, rows, look.width) : [];
  const tree = sighting ? [...fitColumns(rows, sighting, look), ...rest] : [];
  const textHeight = height - tree.length - footer.length - 1;
  const lines = [...tree, ...footer, ...spaced(textHeight > 0 ? text.slice(-textHeight) : [])];
  return { lines: lines.slice(0, height), rows };
}

export function linesOfText(text: string, width: number): string[] {
  if (text.trim() === "") return [];
  return text
    .trimEnd()
    .split(/\r?\n/)
    .flatMap((line) => wrap(printable(line.replaceAll("\t", "    ")), Math.min(width, maxTextWidth)));
}

/** The place from which it is wrapped moves seldom, since lines may then break elsewhere. */
function lastLinesOf(text: string, width: number, height: number): string[] {
  const windowful = Math.min(width, maxTextWidth) * height;
  const from = Math.max(0, Math.floor(text.length / windowful) - 1) * windowful;
  return linesOfText(text.slice(from), width).slice(-height);
}

function spaced(lines: string[]): string[] {
  return lines.length > 0 ? ["", ...lines] : [];
}

function leftOut(all: Row[], shown: Row[], width: number): string[] {
  if (all.length === shown.length) return [];
  const kept = new Set(shown);
  const hidden = all.filter((row) => !kept.has(row)).map(({ node }) => ({ state: node.state ?? "folded" }));
  return [clip(`… ${hidden.length} more lines: ${tally(hidden)}`, width)];
}

function footerOf({ sighting, trouble }: Scene, focus: Row | undefined, width: number): string[] {
  const stuck = focus && needsHelp(focus) ? undefined : sighting?.rows.find(needsHelp);
  const remarks = [
    trouble && `The tree cannot be read just now: ${trouble.message}`,
    ...[focus, stuck].flatMap((row) => (row ? reasonsOf(row) : [])),
    sighting?.truncated && `Only the newest ${sighting.taskCount} tasks are shown and added up.`,
  ];
  const totals = (sighting ? totalsOf(sighting) : "").split("\n").filter(Boolean);
  return [
    ...spaced(remarks.flatMap((remark) => (remark ? wrap(printable(remark), width) : []))),
    ...spaced(totals.map((line) => clip(line, width))),
  ];
}

/** In full, and with the line's name, since the table may have room for neither. */
function reasonsOf(row: Row): string[] {
  const { error, waitingFor: wait } = row.node;
  const name = row.label.replace(/^[│├└─ ]+/, "");
  if (error && hasFailed(row)) return [`Failed: ${name}: ${error.reason}: ${excerpt(error.message, maxErrorLength)}`];
  if (!wait || wait.reason === "handler" || wait.reason === "children") return [];
  return [`Waiting: ${name}: ${wait.message}`, ...(needsHelp(row) ? [`Next step: ${wait.nextStep}`] : [])];
}

/** Blank lines give way first. */
function squeezed(lines: string[], most: number): string[] {
  return lines.length <= most ? lines : lines.filter(Boolean).slice(0, most);
}
