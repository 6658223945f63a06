import { type Budget, budgetMeasures, budgetMessage } from "@agent-reach/protocol";
import type { BudgetStatusSchema } from "@agent-reach/protocol/task";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Reader } from "../../ledger/reader.ts";
import type { Account } from "../../task/heritage.ts";
import type { Task, TaskRecord } from "../../task/record.ts";
import { accountsOf, fromScore, indexOf, limitMember } from "./account.ts";

type Status = MessageInitShape<typeof BudgetStatusSchema>;

export async function budgetsOf(reader: Reader, record: TaskRecord): Promise<Status[]> {
  const found = await Promise.all(accountsOf(record).map((account) => readAccount(reader, account)));
  return found.filter((status) => status !== undefined);
}

/** For each task, the budgets that it did not inherit: its own and its batch's. */
export function budgetsOpenedBy(reader: Reader, tasks: readonly Task[]): Promise<Status[][]> {
  const reads = new Map<string, Promise<Status | undefined>>();
  const readOnce = (account: Account): Promise<Status | undefined> => {
    const read = reads.get(indexOf(account)) ?? readAccount(reader, account);
    reads.set(indexOf(account), read);
    return read;
  };
  return Promise.all(
    tasks.map(async ({ record }) => {
      const opened = accountsOf(record).filter(
        ({ of, name }) => name === (of === "task" ? record.id : record.batch?.name),
      );
      return (await Promise.all(opened.map(readOnce))).filter((status) => status !== undefined);
    }),
  );
}

/** Undefined for a batch that has no budget, or that is gone. */
export async function readAccount(reader: Reader, account: Account): Promise<Status | undefined> {
  const members = await reader.range({ index: indexOf(account), limit: 2 * budgetMeasures.length });
  const scores = new Map(members.map(({ member, score }) => [member, score]));
  const [limit, spent]: [Budget, Budget] = [{}, {}];
  for (const measure of budgetMeasures) {
    const stored = scores.get(limitMember(measure));
    limit[measure] = stored === undefined ? account[measure] : fromScore(measure, stored);
    spent[measure] = fromScore(measure, scores.get(measure) ?? 0);
  }
  if (Object.values(limit).every((most) => most === undefined)) return undefined;
  return {
    owner: { case: account.of === "batch" ? "batch" : "taskId", value: account.name },
    limit: budgetMessage(limit),
    spent: members.length > 0 ? budgetMessage(spent) : undefined,
  };
}
