import { clipMiddle } from "./widths.ts";

const maxWidth = 32;

/** For a table of figures, all of whose lines one long name would push out of the window. */
export function nameCell(name: string): string {
  return clipMiddle(name, maxWidth);
}
