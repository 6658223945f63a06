import type { ReactNode } from "react";
import { Tabs } from "../../parts/page.tsx";

export function ContextTabs(): ReactNode {
  return (
    <Tabs
      tabs={[
        ["Entries", "/context"],
        ["Blackboards", "/boards"],
      ]}
    />
  );
}
