import type { ReactNode } from "react";
import { percent, whole } from "./format.ts";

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
