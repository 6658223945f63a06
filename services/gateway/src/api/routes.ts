import { Hono } from "hono";
import { callerOf } from "../callers/caller.ts";
import { percentDecoded } from "../headers.ts";
import type { Env, Parts, Routes } from "../parts.ts";
import { adminOperations } from "./admin.ts";
import { contextOperations } from "./context.ts";
import { deadLetterOperations } from "./dead-letters.ts";
import { diagnosisOperations } from "./diagnosis.ts";
import { directoryOperations } from "./directory.ts";
import { watchTask } from "./events/watch.ts";
import { monitoringOperations } from "./monitoring.ts";
import type { Operation } from "./operation.ts";
import { pauseOperations } from "./pauses.ts";
import { projectOperations } from "./projects.ts";
import { readQuery } from "./query.ts";
import { questionOperations } from "./questions.ts";
import { retryTask } from "./tasks/retry.ts";
import { call, submit } from "./tasks/start.ts";
import { taskOperations } from "./tasks/tasks.ts";

export const operations: readonly Operation[] = [
  call,
  submit,
  ...taskOperations,
  watchTask,
  retryTask,
  ...diagnosisOperations,
  ...directoryOperations,
  ...contextOperations,
  ...projectOperations,
  ...questionOperations,
  ...monitoringOperations,
  ...deadLetterOperations,
  ...pauseOperations,
  ...adminOperations,
];

export function apiRoutes(parts: Parts): Routes {
  const routes = new Hono<Env>();
  for (const { method, path, query: parameters = {}, admit, handle } of operations) {
    const [before = "", after] = path.split(/\{\w+\}/);
    // A capability's name may hold slashes, which some proxies decode.
    routes.on(method, path.replace("{capability}", ":capability{.+}").replace("{id}", ":id"), async (context) => {
      // Hono would take a malformed escape as it stands.
      const segment = after === undefined ? "" : context.req.path.slice(before.length, -after.length || undefined);
      const subject = percentDecoded("the path", segment);
      const caller = admit?.(context, parts, subject) ?? callerOf(context);
      // Before the body, of which nothing is kept for a caller whom the routers do not know.
      const mesh = await parts.meshOf(context, caller);
      return handle({ context, parts, caller, mesh, subject, query: readQuery(context.req.url, parameters) });
    });
  }
  return routes;
}
