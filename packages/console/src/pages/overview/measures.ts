// The four measures of reach, as docs/totals.md defines them.
import type { TotalsRow } from "../../mesh/wire.ts";
import { duration, percent, plural, whole } from "../../parts/format.ts";

export interface Measure {
  title: string;
  /** Undefined where there was nothing to measure. */
  of(row: TotalsRow): number | undefined;
  show(value: number | undefined): string;
  /** What a value rests on. */
  basis(row: TotalsRow): string;
  /** The top of its chart, if that is fixed. */
  top?: number;
}

export function failuresOf({ failed, timedOut }: TotalsRow): number {
  return failed + timedOut;
}

function share(title: string, noun: string, counts: (row: TotalsRow) => [good: number, bad: number]): Measure {
  return {
    title,
    top: 1,
    show: percent,
    of(row) {
      const [good, bad] = counts(row);
      return good + bad > 0 ? good / (good + bad) : undefined;
    },
    basis(row) {
      const [good, bad] = counts(row);
      return `${whole(good)} of ${plural(good + bad, noun)}`;
    },
  };
}

export const measures: Measure[] = [
  share("Found an agent", "task", (row) => [row.found, row.unfound]),
  {
    title: "Time until taken",
    of: (row) => row.waitMs?.p95,
    show: duration,
    basis: (row) => `p95; the median is ${duration(row.waitMs?.p50)}`,
  },
  share("Succeeded", "task", (row) => [row.succeeded, failuresOf(row)]),
  share("Context found", "read", (row) => [row.contextHits, row.contextMisses]),
];
