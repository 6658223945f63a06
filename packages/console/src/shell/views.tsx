import type { ReactNode } from "react";
import { AuditPage } from "../pages/admin/audit.tsx";
import { ConfigPage } from "../pages/admin/config.tsx";
import { AgentPage } from "../pages/agents/agent.tsx";
import { AgentsPage } from "../pages/agents/agents.tsx";
import { CapabilitiesPage } from "../pages/capabilities/capabilities.tsx";
import { CapabilityPage } from "../pages/capabilities/capability.tsx";
import { BoardsPage } from "../pages/context/boards.tsx";
import { EntriesPage } from "../pages/context/entries.tsx";
import { LineagePage } from "../pages/context/lineage.tsx";
import { DeadLettersPage } from "../pages/inbox/dead-letters.tsx";
import { QuestionsPage } from "../pages/inbox/questions.tsx";
import { OverviewPage } from "../pages/overview/overview.tsx";
import { TaskPage } from "../pages/tasks/task.tsx";
import { TasksPage } from "../pages/tasks/tasks.tsx";
import { TracePage } from "../pages/trace/trace.tsx";
import { TracesPage } from "../pages/trace/traces.tsx";
import { Empty } from "../parts/loaded.tsx";
import { Page } from "../parts/page.tsx";
import type { Place } from "./place.ts";

export function viewAt({ segments: [first, ...rest] }: Place): ReactNode {
  // A name's slashes may have been typed as they are.
  const subject = rest.join("/");
  switch (first) {
    case undefined:
      return <OverviewPage />;
    case "agents":
      return subject ? <AgentPage name={subject} /> : <AgentsPage />;
    case "capabilities":
      return subject ? <CapabilityPage name={subject} /> : <CapabilitiesPage />;
    case "tasks":
      return subject ? <TaskPage id={subject} /> : <TasksPage />;
    case "traces":
      return subject ? <TracePage id={subject} /> : <TracesPage />;
    case "context":
      return subject ? <LineagePage id={subject} /> : <EntriesPage />;
    case "boards":
      return <BoardsPage />;
    case "inbox":
      return <QuestionsPage />;
    case "dead-letters":
      return <DeadLettersPage />;
    case "audit":
      return <AuditPage />;
    case "config":
      return <ConfigPage />;
    default:
      return (
        <Page title="No such page">
          <Empty title="The console has nothing at this address">
            Check the link, or start from the <a href="#/">overview</a>.
          </Empty>
        </Page>
      );
  }
}
