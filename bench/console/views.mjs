// The console's views that could grow with the number of tasks, each with the rows that it must show.
import { echo } from "../contenders.mjs";
import { running } from "./stage.mjs";

const page = 50;

export const viewsOf = ({ pages, traces, queuedId }) => [
  { name: "tasks", at: "/tasks", rows: page },
  { name: "tasks, halfway through the backlog", at: `/tasks?page=${pages.backlog}`, rows: page },
  { name: "tasks, halfway through history", at: `/tasks?page=${pages.history}`, rows: page },
  { name: "unfinished, behind the backlog", at: `/tasks?state=unfinished&page=${pages.history}`, rows: page },
  { name: "running", at: "/tasks?state=running", rows: running },
  { name: "waiting", at: "/tasks?state=waiting", rows: page },
  { name: "succeeded", at: "/tasks?state=succeeded", rows: page },
  { name: "unsuccessful", at: "/tasks?state=unsuccessful", rows: page },
  { name: "a rare capability", at: "/tasks?capability=bench.rare", rows: page },
  { name: "a rare agent", at: "/tasks?agent=rare", rows: page },
  { name: "a rare label", at: "/tasks?label=order%3D123", rows: page },
  { name: "one trace's tasks", at: `/tasks?traceId=${Object.values(traces)[0]}`, rows: page },
  { name: "the busy agent's failures", at: `/tasks?state=failed&agent=busy&capability=${echo}`, rows: page },
  { name: "the busy agent and the backlog: none", at: "/tasks?agent=busy&capability=bench.backlog", rows: 0 },
  { name: "the last queued task, and why", at: `/tasks/${queuedId}` },
  { name: "traces", at: "/traces" },
  { name: "audit", at: "/audit", rows: page },
  { name: "audit, failed", at: "/audit?outcome=failed", rows: page },
  { name: "audit, a rare caller", at: "/audit?caller=rare-caller", rows: page },
  { name: "audit, a rare pattern", at: "/audit?capability=*.rare", rows: page },
  { name: "dead letters", at: "/dead-letters", rows: page },
  { name: "overview", at: "/" },
  { name: "limited token: tasks", at: "/tasks", as: "limited", rows: page },
  { name: "limited token: unfinished: none", at: "/tasks?state=unfinished", as: "limited", rows: 0 },
  { name: "limited token: the busy agent: none", at: "/tasks?agent=busy", as: "limited", rows: 0 },
];
