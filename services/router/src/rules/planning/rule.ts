import { checkedPlanRequest, doCapability, isPacked, ReachError } from "@agent-reach/protocol";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** No card states a schema for `reach.do`, which can be called before any orchestrator has come to the namespace. */
export const planning: Rule = {
  admit({ record }, { input, value }) {
    if (record.capability !== doCapability) return;
    refuseChoiceOfAgent(record);
    if (!isPacked(input)) checkedPlanRequest(value);
  },
};

function refuseChoiceOfAgent({ selector: { agent, instance, tags, version } = {}, session }: TaskRecord): void {
  const options = {
    "an agent": agent,
    "an instance": instance,
    "agent tags": tags,
    "a version": version,
    "a session": session,
  };
  const given = Object.entries(options).flatMap(([option, value]) => (value === undefined ? [] : option));
  if (given.length === 0) return;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `a request in plain words cannot have ${given.join(" or ")}: that would choose the orchestrator which plans it, ` +
      'and not who runs its steps; narrow it with "allow", or save the plan and give its steps the option',
  );
}
