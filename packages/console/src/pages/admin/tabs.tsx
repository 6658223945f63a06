import type { ReactNode } from "react";
import { Tabs } from "../../parts/page.tsx";

export function AdminTabs(): ReactNode {
  return (
    <Tabs
      tabs={[
        ["Audit log", "/audit"],
        ["Configuration", "/config"],
      ]}
    />
  );
}
