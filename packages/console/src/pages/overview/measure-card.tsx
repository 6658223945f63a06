import { type ReactNode, useState } from "react";
import type { Totals, TotalsRow } from "../../mesh/wire.ts";
import { duration, moment } from "../../parts/format.ts";
import type { Measure } from "./measures.ts";

interface Sample {
  row: TotalsRow;
  value: number;
  /** Both from 0 to 100, as the chart is drawn. */
  x: number;
  y: number;
}

/** `overall` is the sum of `series`, whose percentiles cannot be added up here. */
export function MeasureCard(props: {
  measure: Measure;
  overall: TotalsRow | undefined;
  series: Totals;
  askedMs: number;
}): ReactNode {
  const { measure, overall, series, askedMs } = props;
  const [pointedAt, setPointedAt] = useState<number>();
  const [since, spanMs] = [Date.parse(series.since), Date.parse(series.until) - Date.parse(series.since)];
  const values = series.rows.flatMap((row) => {
    const value = measure.of(row);
    return value === undefined ? [] : { row, value };
  });
  const [least, most] = [Math.min(...values.map(({ value }) => value)), Math.max(...values.map(({ value }) => value))];
  const top = measure.top ?? (most || 1);
  const samples = values.map(
    ({ row, value }): Sample => ({
      row,
      value,
      x: Math.min(100, (100 * (Date.parse(row.at ?? "") + series.stepMs / 2 - since)) / spanMs),
      y: 100 - (100 * value) / top,
    }),
  );
  const distance = ({ x }: Sample): number => Math.abs(x - (pointedAt ?? 0));
  const pointed = pointedAt === undefined ? undefined : samples.toSorted((a, b) => distance(a) - distance(b))[0];
  const shown = pointed?.row ?? overall;
  const value = shown && measure.of(shown);
  const marked = pointed ?? samples.at(-1);
  const line = samples.map(({ x, y }, at) => `${at ? "L" : "M"}${x} ${y}`).join("");
  return (
    <div className="panel measure">
      <h2>{measure.title}</h2>
      <p className="value">{measure.show(value)}</p>
      <small>{shown && value !== undefined ? measure.basis(shown) : "Nothing to measure yet"}</small>
      <small className="top">{marked && measure.show(top)}</small>
      <div
        className="chart"
        role="img"
        aria-label={marked ? `Over time, between ${measure.show(least)} and ${measure.show(most)}` : "An empty chart"}
        onPointerMove={({ currentTarget, clientX }) => {
          const { x, width } = currentTarget.getBoundingClientRect();
          setPointedAt((100 * (clientX - x)) / width);
        }}
        onPointerLeave={() => setPointedAt(undefined)}
      >
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          {marked && <path className="area" d={`${line}V100H${samples[0]?.x}z`} />}
          <path className="line" d={line} />
        </svg>
        {marked && <span className="dot" style={{ left: `${marked.x}%`, top: `${marked.y}%` }} />}
      </div>
      <small className="axis">
        {pointed ? (
          moment(pointed.row.at ?? "")
        ) : (
          <>
            <span>{duration(askedMs)} ago</span>
            <span>now</span>
          </>
        )}
      </small>
    </div>
  );
}
