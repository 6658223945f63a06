import type { ReactNode } from "react";

const maxUnfolded = 3;

/** The first few, and the `others` behind their count, so that the measures stay in sight. */
export function Folded({ others, children }: { others: string; children: ReactNode[] }): ReactNode {
  // To fold just one would save nothing.
  if (children.length <= maxUnfolded + 1) return children;
  return (
    <>
      {children.slice(0, maxUnfolded)}

      <details>
        <summary>
          {others}: {children.length - maxUnfolded}
        </summary>
        <div className="stack">{children.slice(maxUnfolded)}</div>
      </details>
    </>
  );
}
