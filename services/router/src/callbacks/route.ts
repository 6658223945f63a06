import { checkId, ReachError } from "@agent-reach/protocol";
import { CallbackService } from "@agent-reach/protocol/callback";
import { type Route, route } from "@agent-reach/service-kit";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { currentAttempt } from "../task/attempt.ts";
import { deliver } from "./deliver.ts";

export function callbackRoute(options: RouterOptions, spaces: Spaces): Route {
  return route(CallbackService, {
    async getCallbackSecret({ id }, { principal }) {
      const { attempt } = principal;
      if (!attempt) {
        throw new ReachError("INVALID_ARGUMENT", "only a handler has callbacks; send its reach-task and reach-fence");
      }
      checkId("the callback's id", id);
      const { reader } = spaces.of(principal);
      const [parent, child] = await Promise.all([reader.task(attempt.taskId), reader.task(id)]);
      currentAttempt(attempt, parent, principal);
      if (child?.record.callback && child.record.parentId === attempt.taskId) {
        return { secret: child.record.callback.secret };
      }
      throw new ReachError("NOT_FOUND", `task ${attempt.taskId} has no callback ${id}`);
    },

    deliverCallback: async (request, { principal }) => ({
      settled: await deliver(options, spaces, principal, request),
    }),
  });
}
