import type { ReactNode } from "react";

/** One click selects all of it. A button that copied it would need a secure context, which a gateway need not be. */
export function WholeId({ id }: { id: string }): ReactNode {
  return (
    <code className="whole-id" title="Click to select it">
      {id}
    </code>
  );
}
