import type { ReactNode } from "react";

export function Brand(): ReactNode {
  return (
    <div className="brand">
      <img src="console.svg" alt="" width={26} height={26} />
      Agent-Reach
    </div>
  );
}
