import type { ReactNode } from "react";
import type { Said } from "../../mesh/events.ts";
import { JsonLine } from "../../parts/json.tsx";
import { legible } from "../../parts/legible.ts";
import { Scroller } from "../../parts/scroller.tsx";

export function hasSaid({ deltas, progress }: Said): boolean {
  return deltas !== "" || progress.length > 0;
}

export function Progress({ said: { deltas, progress, partial } }: { said: Said }): ReactNode {
  return (
    <>
      {partial && <small>Earlier events are left out.</small>}
      {progress.length > 0 && (
        <ol className="progress">
          {progress.map(({ seq, data }) => (
            <li key={seq}>
              <JsonLine value={data} />
            </li>
          ))}
        </ol>
      )}
      {deltas && (
        <Scroller label="What it has streamed" className="code tail">
          <pre>{legible(deltas)}</pre>
        </Scroller>
      )}
    </>
  );
}
