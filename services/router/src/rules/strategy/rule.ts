import { strategies, strategyOf } from "../../routing/strategies/all.ts";
import { factsOf, filterOf, filtersByLoad, markOf } from "../../routing/strategies/expression.ts";
import type { Change } from "../../task/change.ts";
import { prefer } from "../../task/selector.ts";
import { inputOf } from "../approval/input.ts";
import type { Rule } from "../rule.ts";

/** What a policy's expressions read of a task is part of its queue, and so the bound on queues must see it. */
export const strategyFacts: Rule = { admit: noteFacts };

export const strategyFilter: Rule = {
  gate: (change) => (change.isNew && !change.record.fallbackFrom ? undefined : noteFacts(change)),

  // It may have been queued under another policy.
  gateClaim({ policy, record }) {
    return typeof policy?.strategy !== "object" || (record.preference?.facts ?? "").startsWith(markOf(policy.strategy));
  },

  narrow(contest) {
    const { policy, preference } = contest.terms;
    if (typeof policy?.strategy !== "object" || preference.probe) return;
    const whyNot = filterOf(policy.strategy, preference.facts);
    if (filtersByLoad(policy.strategy)) contest.stillAdmits = (contestant) => whyNot(contestant) === undefined;
    for (const entry of contest.entries) {
      const why = whyNot(entry.contestant);
      if (why) contest.exclude([entry], why);
    }
  },
};

/** The strategy scores those that are left, against the ones that the rules before it favour. */
export const strategy: Rule = {
  narrow(contest) {
    const rivals = contest.favoured.map(({ contestant }) => contestant);
    contest.judge = strategies[strategyOf(contest.terms.policy)](rivals, contest.terms);
    for (const entry of contest.open) entry.doubt = contest.judge.hold?.(entry.contestant);
  },
};

function noteFacts(change: Change): undefined {
  const { policy, record } = change;
  prefer(
    record,
    "facts",
    typeof policy?.strategy === "object" ? factsOf(policy.strategy, variableOf(change)) : undefined,
  );
}

function variableOf(change: Change): () => unknown {
  const { labels = {}, caller, priority = "normal", session = "" } = change.record;
  let input: [unknown] | undefined;
  const task = {
    labels,
    caller,
    priority,
    session,
    // It may cost a read, so it is found only if an expression asks for it.
    get input(): unknown {
      input ??= [inputOf(change)];
      return input[0];
    },
  };
  return () => task;
}
