import { checkedBudget, checkName, ReachError } from "@agent-reach/protocol";
import type { Budget } from "@agent-reach/protocol/task";
import { keys } from "../../keys.ts";
import type { Committer } from "../../ledger/committer.ts";
import { batchLimitWrites } from "./account.ts";

/** It does nothing to a batch that is unknown, whose account nothing would ever remove. */
export async function setBatchBudget(committer: Committer, name: string, asked: Budget | undefined): Promise<void> {
  checkName("the batch's name", name);
  const budget = checkedBudget("the batch's budget", asked);
  if (!budget) throw new ReachError("INVALID_ARGUMENT", "the budget is empty; give tokens, cost or tasks");
  await committer.commit({
    guards: [{ on: "member", index: keys.batches, member: name, present: true }],
    writes: batchLimitWrites(name, budget),
  });
}
