import type { ReactNode } from "react";

const maxUnfolded = 3;

/** The first few, and the `others` behind their count, so that the measures stay in sight. */
export function Folded({ others, children }: { others: string; children: ReactNode[] }): ReactNode {
  return (
    <>
      {children.slice(0, maxUnfolded)}
      {children.length > maxUnfolded && (
        <details>
          <summary>
            {others}: {children.length - maxUnfolded}
          </summary>
          <div className="stack">{children.slice(maxUnfolded)}</div>
        </details>
      )}
    </>
  );
}
