import stringWidth from "string-width";
import { printable } from "./printable.ts";

export type Cell = string | number | undefined;

/** Rows in columns that line up on a terminal, where a Chinese character or an emoji takes two cells. */
export function table(rows: Cell[][]): string {
  const cells = rows.map((row) =>
    row.map((cell) => printable(String(cell ?? "")) || "-").map((text) => ({ text, width: stringWidth(text) })),
  );
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { width }] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, width);
  }
  const lines = cells.map((row) =>
    row.map(
      ({ text, width }, column) => text + " ".repeat(column < row.length - 1 ? (widths[column] ?? 0) - width : 0),
    ),
  );
  return lines.map((line) => line.join("  ")).join("\n");
}

/** Names and their values, without those that have none. */
export function facts(values: Record<string, Cell>): string {
  return table(Object.entries(values).filter(([, value]) => value !== undefined && value !== ""));
}

/** A name that could pass for several is quoted. */
export function nameList(names: readonly string[]): string {
  return names.map((name) => (/[,，、"]|^\s|\s$/.test(name) ? JSON.stringify(name) : name)).join(", ");
}

/** The start of a long text, on one line, for a column whose whole value another command shows. */
export function excerpt(text: string | undefined, most = 60): string {
  const characters = [...(text ?? "").slice(0, 8 * most).replace(/\s+/g, " ")];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : characters.join("");
}
