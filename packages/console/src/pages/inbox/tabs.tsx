import type { ReactNode } from "react";
import { Tabs } from "../../parts/page.tsx";
import { useInboxCounts } from "./counts.ts";

export function InboxTabs(): ReactNode {
  const { questions, letters } = useInboxCounts();
  return (
    <Tabs
      tabs={[
        ["Questions and approvals", "/inbox", questions],
        ["Dead letters", "/dead-letters", letters],
      ]}
    />
  );
}
