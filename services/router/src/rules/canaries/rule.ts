import type { Canary } from "@agent-reach/config/policies";
import type { Entry } from "../../routing/contest.ts";
import type { Change } from "../../task/change.ts";
import { digestOf } from "../../task/digest.ts";
import { prefer } from "../../task/selector.ts";
import { wentBadly } from "../retry-elsewhere/rule.ts";
import type { Rule } from "../rule.ts";

export const isOnTrial = ({ version }: Canary, offered: string): boolean => offered.split("+")[0] === version;

const isPresent = ({ contestant }: Entry): boolean => !contestant.away;

/** A version that was rolled back gets work only while no other can. That moves its sessions too. */
export const rollbacks: Rule = {
  narrow(contest) {
    const { policy, rolledBackFor } = contest.terms;
    if (!policy?.canary || !rolledBackFor) return;
    const [trying, others] = sides(contest.open, policy.canary);
    if (others.some(isPresent))
      contest.exclude(trying, `is of the canary's version, which was rolled back: ${rolledBackFor}`);
  },
};

/** A task's id decides whether it is the canary's, so every replica agrees. A retry never is. */
export const canaries: Rule = {
  gate(change) {
    prefer(change.record, "canary", isDrawn(change) || undefined);
    return undefined;
  },

  narrow(contest) {
    const { policy, preference, patienceMs } = contest.terms;
    if (!policy?.canary) return;
    const [trying, others] = sides(contest.open, policy.canary);
    if (preference.canary) {
      if (trying.some(isPresent)) contest.hold(others, patienceMs, "is not of the canary's version, whose turn it is");
    } else if (others.some(isPresent)) {
      contest.exclude(trying, `is of the canary's version, which gets only ${policy.canary.weight}% of the tasks`);
    }
  },
};

function sides(entries: readonly Entry[], canary: Canary): [trying: Entry[], others: Entry[]] {
  const isTrying = ({ contestant }: Entry): boolean => isOnTrial(canary, contestant.offering.version);
  return [entries.filter(isTrying), entries.filter((entry) => !isTrying(entry))];
}

function isDrawn({ record, policy, world }: Change): boolean {
  const { canary } = policy ?? {};
  if (!canary || record.attempts.some(wentBadly)) return false;
  if ((Number.parseInt(digestOf(record.id).slice(0, 8), 16) / 2 ** 32) * 100 >= canary.weight) return false;
  // With only one side there, a queue of its own would do nothing but change the order.
  const { seats } = world.roster.match({ capability: record.capability, selector: record.selector });
  const trying = seats.filter(({ offering }) => isOnTrial(canary, offering.version)).length;
  return seats.length === 0 || (trying > 0 && trying < seats.length);
}
