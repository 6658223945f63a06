import type { ReactNode } from "react";

/** Its start, which is how `reach drain` takes it. */
export function InstanceId({ id }: { id: string }): ReactNode {
  return <code title={id}>{id.slice(0, 13)}</code>;
}
