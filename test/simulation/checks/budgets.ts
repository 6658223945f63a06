import { isBuiltIn } from "@agent-reach/protocol";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import { type SeenClaim, type SeenTask, tokensOf } from "./witness.ts";

/** Keeps each tree's account from its tasks' records. */
export function budgets({ world, witness }: Scene): void {
  const must = rule(world, "a budget stops its tree when it is spent, and not before");
  const accounts = new Map<string, { tasks: number; tokens: number; tokensSpentAt?: number }>();
  const budgetsOf = ({ record }: SeenTask) => (isBuiltIn(record.capability) ? [] : (record.budgets ?? []));
  const isRefused = ({ record }: SeenTask) => record.error?.reason === "BUDGET_EXCEEDED" && !record.cachedFrom;
  const namesOf = (task?: SeenTask) => task?.record.budgets?.map(({ name }) => name) ?? [];

  witness.on("stored", (task: SeenTask) => {
    const { id, record, request } = task;
    const own = request?.spec.budget ? [id] : [];
    const missing = [...namesOf(witness.tasks.get(record.parentId)), ...own].find(
      (name) => !namesOf(task).includes(name),
    );
    must(!missing, `${id} escapes the budget of ${missing}`);
    for (const { name, tasks = Infinity, tokens = Infinity } of budgetsOf(task)) {
      if (!accounts.has(name)) accounts.set(name, { tasks: 0, tokens: 0 });
      const spent = accounts.get(name);
      if (isRefused(task) || record.reusedFrom) continue;
      must(++spent.tasks <= tasks && spent.tokens < tokens, `${id} is admitted, and ${name} has spent its budget`);
    }
  });
  witness.on("changed", (task: SeenTask, earlier) => {
    for (const { name, tokens } of budgetsOf(task)) {
      const spent = accounts.get(name);
      spent.tokens += tokensOf(task.record) - tokensOf(earlier);
      if (spent.tokens >= tokens) spent.tokensSpentAt ??= world.now;
    }
  });
  witness.on("started", ({ task, takenAt }: SeenClaim) => {
    if (task.claims.some(({ outcome }) => outcome === "parked")) return;
    for (const { name } of budgetsOf(task)) {
      must(!(accounts.get(name).tokensSpentAt < takenAt), `${task.id} starts, and ${name} has spent its tokens`);
    }
  });
  witness.on("changed", (task: SeenTask, earlier) => {
    if (!isRefused(task) || earlier?.error) return;
    world.count("a budget is spent");
    const isSpent = ({ name, tasks, tokens }) =>
      accounts.get(name).tasks >= tasks || accounts.get(name).tokens >= tokens;
    must(budgetsOf(task).some(isSpent), `${task.id} is stopped by no budget: ${task.record.error.message}`);
  });
  world.counts.set("a budget is spent", 0);
}
