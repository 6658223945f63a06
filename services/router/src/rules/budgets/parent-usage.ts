import { usageOf } from "../../agents/reports.ts";
import type { Inquiry } from "../../callers/inquiries.ts";
import { actsAs } from "../../task/attempt.ts";
import { noteUsage } from "../../task/claim.ts";
import type { Amendment } from "../../task/event.ts";
import { agentOf, type Usage } from "../../task/record.ts";

/** Siblings bring the same totals by the thousand, and share one commit. */
const underWay = new WeakMap<object, Map<string, Promise<void>>>();

/**
 * Charges what a handler had used when it asked for a child, before that is judged. The agent's own report goes on
 * another stream, perhaps to another replica, and whichever of the two comes second adds nothing.
 */
export const chargeParent: Inquiry = ({ parent, principal }, _draft, { parentUsage }, { ledger }) => {
  const task = parent?.task;
  if (!parent || !parentUsage || !task?.record.budgets) return undefined;
  // The child is refused later, by which time the charge would have been made.
  if (!actsAs(principal, agentOf(task) ?? "")) return undefined;
  const total = usageOf(parentUsage);
  if (!exceeds(total, task.record.usage)) return undefined;
  const charge: Amendment = {
    type: "amended",
    amend(change) {
      if (String(change.claim?.stamp) !== parent.fence || !exceeds(total, change.record.usage)) return false;
      noteUsage(change, total);
      return true;
    },
  };
  const charges = underWay.get(ledger) ?? new Map<string, Promise<void>>();
  underWay.set(ledger, charges);
  const key = JSON.stringify([parent.taskId, parent.fence, total]);
  if (!charges.has(key)) {
    const charging = ledger.applyInTurn(parent.taskId, charge).finally(() => charges.delete(key));
    charges.set(
      key,
      charging.then(() => {}),
    );
  }
  return charges.get(key);
};

function exceeds(total: Usage, charged: Usage | undefined): boolean {
  const { inputTokens = 0, outputTokens = 0, cost = 0 } = charged ?? {};
  return total.inputTokens > inputTokens || total.outputTokens > outputTokens || total.cost > cost;
}
