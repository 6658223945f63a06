import { ScheduleService } from "@agent-reach/protocol/schedule";
import { type Route, route } from "@agent-reach/service-kit";
import type { Spaces } from "../spaces.ts";
import { runIdOf } from "./chore.ts";
import { readPlans } from "./stored.ts";

const never = Number.MAX_SAFE_INTEGER;

export function scheduleRoute(spaces: Spaces): Route {
  return route(ScheduleService, {
    async listSchedules(_request, { principal }) {
      const plans = await readPlans(spaces.of(principal).reader);
      return {
        schedules: plans
          .sort((a, b) => (a.dueAt ?? never) - (b.dueAt ?? never))
          .map(({ workflow, cron, timeZone, dueAt, lastAt }) => ({
            workflow,
            cron,
            timeZone,
            nextAtMs: dueAt === undefined ? undefined : BigInt(dueAt),
            lastTaskId: lastAt === undefined ? "" : runIdOf(principal.namespace, workflow, lastAt),
            lastAtMs: BigInt(lastAt ?? 0),
          })),
      };
    },
  });
}
