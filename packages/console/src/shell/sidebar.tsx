import type { ReactNode } from "react";
import { useInboxCounts } from "../pages/inbox/counts.ts";
import { useAlerts } from "../pages/overview/alerts.tsx";
import { compact } from "../parts/format.ts";
import { Icon, type IconName } from "../parts/icon.tsx";
import { Account } from "./account.tsx";
import { Brand } from "./brand.tsx";
import { usePlace } from "./place.ts";

interface Section {
  title: string;
  icon: IconName;
  /** The first segments of its views' addresses. The link leads to the first. */
  views: string[];
}

const sections: Section[] = [
  { title: "Overview", icon: "overview", views: [""] },
  { title: "Agents", icon: "agents", views: ["agents"] },
  { title: "Capabilities", icon: "capabilities", views: ["capabilities"] },
  { title: "Tasks", icon: "tasks", views: ["tasks"] },
  { title: "Traces", icon: "traces", views: ["traces"] },
  { title: "Context", icon: "context", views: ["context", "boards"] },
  { title: "Inbox", icon: "inbox", views: ["inbox", "dead-letters"] },
  { title: "Admin", icon: "admin", views: ["audit", "config"] },
];

export function Sidebar(): ReactNode {
  const [current = ""] = usePlace().segments;
  const { questions = 0, letters = 0 } = useInboxCounts();
  const alerts = useAlerts();
  const counts: Record<string, { count: number; of: string; tone: string }> = {
    Overview: { count: alerts.data?.alerts.length ?? 0, of: "open alerts", tone: "bad" },
    Inbox: { count: questions + letters, of: "waiting", tone: "info" },
  };
  return (
    <header className="sidebar">
      <Brand />
      <nav aria-label="Pages">
        {sections.map(({ title, icon, views }) => (
          <a key={title} href={`#/${views[0]}`} aria-current={views.includes(current) ? "page" : undefined}>
            <Icon name={icon} />
            {title}
            {!!counts[title]?.count && (
              <span className={`count ${counts[title].tone}`}>
                {compact(counts[title].count)}
                <span className="unseen"> {counts[title].of}</span>
              </span>
            )}
          </a>
        ))}
      </nav>
      <Account />
    </header>
  );
}
