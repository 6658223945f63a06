import { type ReactNode, useState } from "react";
import { hrefWith, usePlace } from "../shell/place.ts";
import { none, percent, whole } from "./format.ts";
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

export function Scroller({
  label,
  className = "",
  children,
}: {
  label: string;
  className?: string;
  children: ReactNode;
}): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard can only scroll what it can focus
    <section className={`scroller ${className}`} aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

/** For a list that the mesh gives a page at a time. The browser's Back goes to the page before. */
export function Pager({ next }: { next: string | undefined }): ReactNode {
  const { page } = usePlace().query;
  if (!page && !next) return null;
  const toTop = (): void => scrollTo(0, 0);
  return (
    <nav className="pager" aria-label="Pages of the list">
      {page && (
        <a className="button" href={hrefWith({ page: undefined })} onClick={toTop}>
          First page
        </a>
      )}
      {next && (
        <a className="button" href={hrefWith({ page: next })} onClick={toTop}>
          Next page
        </a>
      )}
    </nav>
  );
}

export function Load({ used, of }: { used: number; of: number }): ReactNode {
  return (
    <span className="load">
      <span className="meter" aria-hidden="true">
        <span style={{ width: percent(Math.min(1, used / (of || 1))) }} />
      </span>
      {whole(used)} of {whole(of)}
    </span>
  );
}
