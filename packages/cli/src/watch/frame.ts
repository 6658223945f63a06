// One picture of a watched task: its tree, its totals, what to do about a wait, and the text that it streams.
import type { ReachError } from "@agent-reach/protocol";
import { printable } from "../output/printable.ts";
import { type Row, totalsOf } from "../output/task-tree.ts";
import { tally } from "../output/trace-words.ts";
import { fitColumns, type Look } from "./fit-columns.ts";
import { fitRows } from "./fit-rows.ts";
import type { Sighting } from "./tree-poll.ts";
import { clip, wrap } from "./widths.ts";

export interface Scene {
  sighting: Sighting | undefined;
  trouble: ReachError | undefined;
  /** The watched task's own. */
  text: string;
}

/** Prose is hard to read in longer lines. */
const maxTextWidth = 120;

/** `rows` are those of the tree that are among the `lines`. */
export function frameOf(scene: Scene, look: Look, height: number): { lines: string[]; rows: Row[] } {
  const { sighting } = scene;
  const all = sighting?.rows ?? [];
  const footer = footerOf(scene, look.width).slice(0, Math.floor(height / 2) - 1);
  const text = lastLinesOf(scene.text, look.width, height);
  const free = height - footer.length - 1;
  // The text has what the tree leaves, and at least a third if it needs that.
  const treeHeight = Math.max(1, free - Math.min(spaced(text).length, Math.floor(free / 3)));
  const rows = fitRows(all, all.length > treeHeight ? Math.max(1, treeHeight - 1) : treeHeight);
  const tree = sighting ? [...fitColumns(rows, sighting, look), ...leftOut(all, rows, look.width)] : [];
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

function footerOf({ sighting, trouble }: Scene, width: number): string[] {
  const stuck = sighting?.rows.find(({ node }) => needsHelp(node.waitingFor))?.node.waitingFor;
  const remarks = [
    trouble && `The tree cannot be read just now: ${trouble.message}`,
    sighting?.truncated && `Only the newest ${sighting.taskCount} tasks are shown and added up.`,
    stuck && `Waiting: ${stuck.message}`,
    stuck && `Next step: ${stuck.nextStep}`,
  ];
  const totals = (sighting ? totalsOf(sighting) : "").split("\n").filter(Boolean);
  return [
    ...spaced(remarks.flatMap((remark) => (remark ? wrap(printable(remark), width) : []))),
    ...spaced(totals.map((line) => clip(line, width))),
  ];
}

/** The others end by themselves, or lie with another line of the tree. */
function needsHelp(wait: Row["node"]["waitingFor"]): boolean {
  return !!wait?.nextStep && !["handler", "children", "slot", "delay", "sleep", "backoff"].includes(wait.reason);
}
