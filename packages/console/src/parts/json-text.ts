// A payload as text that reads as what it is.
import { legible } from "./legible.ts";

/** Indenting can make a deep value a hundred times as long. */
const maxIndentedLength = 200_000;
/** Strings, of which the last may be cut short, with the colon that makes one a key; and the other values. */
const tokens = /("(?:[^"\\]|\\.)*(?:":?)?|-?\d[\d.e+-]*|true|false|null)/is;

export function textOf(value: unknown): string {
  const compact = JSON.stringify(value ?? null);
  return compact.length > maxIndentedLength ? compact : JSON.stringify(value ?? null, null, 2);
}

/** Every second one is a key or a value. */
export function piecesOf(json: string): string[] {
  return legible(json).split(tokens);
}
