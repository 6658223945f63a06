import { ScheduleService } from "@agent-reach/protocol/schedule";
import type { Connection } from "../connection/connection.ts";
import { dateOf } from "../values/time.ts";

export interface ScheduleInfo {
  workflow: string;
  cron: string;
  timeZone: string;
  /** Undefined if the expression names no later time. */
  nextAt: Date | undefined;
  /** The latest run that the schedule started, and when it was due. */
  last: { taskId: string; at: Date } | undefined;
}

export async function listSchedules(connection: Connection): Promise<ScheduleInfo[]> {
  const { schedules } = await connection.unary(ScheduleService.method.listSchedules, {});
  return schedules.map(({ workflow, cron, timeZone, nextAtMs, lastTaskId, lastAtMs }) => ({
    workflow,
    cron,
    timeZone,
    nextAt: nextAtMs === undefined ? undefined : dateOf(nextAtMs),
    last: lastTaskId === "" ? undefined : { taskId: lastTaskId, at: dateOf(lastAtMs) },
  }));
}
