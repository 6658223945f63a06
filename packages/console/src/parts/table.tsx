import { type ReactNode, useState } from "react";
import { none, whole } from "./format.ts";
import { Scroller } from "./scroller.tsx";
import { useStill } from "./still.ts";

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** A `figure` is set to the right, `prose` may wrap, and a narrow window leaves out what is `spare`. */
  is?: "figure" | "prose" | "spare" | "spare figure" | "spare prose" | "actions";
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  columns: Column<Row>[];
  keyOf(row: Row): string | number;
}

const rowsAtOnce = 100;

export function Table<Row>({ label, rows: latest, columns, keyOf }: TableProps<Row>): ReactNode {
  const [rows, stillness] = useStill(latest);
  const [shown, setShown] = useState(rowsAtOnce);
  return (
    <>
      <Scroller label={`${label}, as a table`}>
        <table {...stillness}>
          <thead>
            <tr>
              {columns.map(({ title, is }) => (
                <th key={title} scope="col" className={is}>
                  <span className={is === "actions" ? "unseen" : undefined}>{title}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, shown).map((row) => (
              <tr key={keyOf(row)}>
                {columns.map(({ title, is, cell }) => (
                  <td key={title} className={is}>
                    {cell(row) ?? none}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {rows.length > shown && (
        <div className="pager">
          <span className="muted">
            {whole(shown)} of {whole(rows.length)}
          </span>
          <button type="button" onClick={() => setShown(shown + rowsAtOnce)}>
            Show more
          </button>
        </div>
      )}
    </>
  );
}
