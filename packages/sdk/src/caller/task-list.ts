import { RouterService } from "@agent-reach/protocol/router";
import type { Connection } from "../connection/connection.ts";
import { fullPage } from "../connection/pages.ts";
import { checkOptions, id, integer, labels, name, oneOf, oneOrMore, type Rules, text } from "../values/options.ts";
import { type TaskInfo, type TaskState, taskStateNames, toTaskInfo } from "./task-info.ts";

/** All that is given must match. */
export interface TaskFilter {
  /** Any of them. */
  state?: TaskState | readonly TaskState[] | undefined;
  capability?: string | undefined;
  agent?: string | undefined;
  labels?: Readonly<Record<string, string>> | undefined;
  traceId?: string | undefined;
  /** The task with this id, and all its descendants. */
  rootId?: string | undefined;
  /** 50 by default; at most 1,000. */
  limit?: number | undefined;
  /** The `next` of the page before. */
  page?: string | undefined;
}

export interface TaskPage {
  /** Newest first, without inputs and outputs. */
  tasks: TaskInfo[];
  /** Absent on the last page. */
  next?: string | undefined;
}

const filterRules: Rules<TaskFilter> = {
  state: oneOrMore(oneOf(taskStateNames.names)),
  capability: name,
  agent: name,
  labels,
  traceId: id,
  rootId: id,
  limit: integer(1, 1_000),
  page: text,
};

export async function listTasks(connection: Connection, options: TaskFilter = {}): Promise<TaskPage> {
  checkOptions("tasks", options, filterRules);
  const { state, limit, page, ...rest } = options;
  const filter = { ...rest, states: taskStateNames.numbersOf(state) };
  const { items, next } = await fullPage(
    { limit, page },
    (part) => connection.unary(RouterService.method.listTasks, { filter, ...part }),
    ({ tasks }) => tasks.map((task) => toTaskInfo(task)),
  );
  return { tasks: items, next };
}
