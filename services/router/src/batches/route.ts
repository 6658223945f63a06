import { checkName, maxErrorBytes, quote, ReachError, shortened } from "@agent-reach/protocol";
import { BatchService } from "@agent-reach/protocol/batch";
import { type Route, route } from "@agent-reach/service-kit";
import { keys } from "../keys.ts";
import { beginClearing, clearPage } from "../rules/batch/chore.ts";
import { setBatchBudget } from "../rules/budgets/batch-budget.ts";
import type { Spaces } from "../spaces.ts";
import type { Termination } from "../task/event.ts";
import { failure } from "../task/failures.ts";
import { formatToken, parseToken, readPage, tokenAfter } from "./paging.ts";
import { listResults } from "./results.ts";
import { retryPage } from "./retry.ts";
import { demandBatch } from "./rights.ts";
import { findBatch, listBatches, readItem, readStatus } from "./status.ts";

/** Ending thousands of tasks in one call would block the store for every other. */
const maxCanceled = 256;

export function batchRoute(spaces: Spaces): Route {
  return route(BatchService, {
    getBatch: async ({ name }, { principal }) => ({
      batch: await findBatch(spaces.of(principal), name, principal, "read"),
    }),
    listBatches: (request, { principal }) => listBatches(spaces.of(principal), request, principal),
    listBatchResults: (request, { principal }) => listResults(spaces.of(principal), request, principal),
    retryBatch: (request, { principal }) => retryPage(spaces.of(principal), request, principal),

    async setBatchBudget({ name, budget }, { principal }) {
      const space = spaces.of(principal);
      if (await readStatus(space, name)) await demandBatch(space.reader, principal, "admin", name);
      await setBatchBudget(space.committer, name, budget);
      return { batch: await findBatch(space, name, principal, "admin") };
    },

    async cancelBatch({ name, reason, pageToken }, { principal }) {
      const space = spaces.of(principal);
      await findBatch(space, name, principal, "admin");
      const why = `its batch was canceled by ${quote(principal.identity)}${reason && `: ${shortened(reason, maxErrorBytes)}`}`;
      const event: Termination = { type: "terminated", state: "canceled", error: failure("CANCELED", why, false) };
      // The last go first, so that no slot, turn or dependency that is freed lets another of them start.
      const { after } = parseToken(pageToken);
      const unfinished = [keys.batchState(name, "unfinished")];
      const page = await readPage(space.reader, unfinished, { after, limit: maxCanceled, reverse: true });
      const items = await Promise.all(page.members.map(({ member }) => readItem(space, name, member)));
      const applied = await Promise.all(items.map((item) => item && space.ledger.apply(item.taskId, event)));
      return { canceled: applied.filter((one) => one?.result === "changed").length, nextPageToken: tokenAfter(page) };
    },

    async forgetBatch({ name, pageToken }, { principal }) {
      const space = spaces.of(principal);
      checkName("the batch's name", name);
      // A later page must not forget a new batch of the same name.
      const found = pageToken === "" && (await readStatus(space, name)) !== undefined;
      if (found) await demandBatch(space.reader, principal, "admin", name);
      if (found && !(await beginClearing(space, name, []))) {
        const advice = 'wait for them, or end them first with "reach batch cancel"';
        throw new ReachError("INVALID_ARGUMENT", `the batch ${quote(name)} has unfinished tasks; ${advice}`);
      }
      return { found, nextPageToken: (await clearPage(space, name)) ? formatToken({}) : "" };
    },
  });
}
