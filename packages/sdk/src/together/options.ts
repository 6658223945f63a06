import { maxDurationMs, maxPanel, ReachError } from "@agent-reach/protocol";
import { taskRules } from "../caller/task-options.ts";
import {
  anything,
  callback,
  checkOptions,
  integer,
  isRecord,
  listOf,
  milliseconds,
  name,
  type Rule,
  type Rules,
} from "../values/options.ts";
import type { DecideOptions, GatherOptions } from "./together.ts";

const {
  agent,
  instance,
  session,
  idempotencyKey,
  onDuplicate,
  orderingKey,
  totalTimeoutMs,
  onComplete,
  webhook,
  ...shared
} = taskRules;
const unshared = Object.keys({
  agent,
  instance,
  session,
  idempotencyKey,
  onDuplicate,
  orderingKey,
  totalTimeoutMs,
  onComplete,
  webhook,
});
const duration = milliseconds(1, maxDurationMs);

const gatherRules: Rules<GatherOptions> = {
  ...shared,
  count: integer(1, maxPanel),
  quorum: integer(1, maxPanel),
  deadlineMs: duration,
};

const arbiter: Rule = (what, value) => {
  const isAgent = isRecord(value) && "capability" in value;
  if (isAgent) name(`the capability in ${what}`, value.capability);
  const rules = isAgent ? { capability: name } : { approvers: listOf(name), timeoutMs: duration };
  checkOptions(isAgent ? "an arbiter that is an agent" : "an arbiter", value as object, rules);
};

const decideRules: Rules<DecideOptions> = {
  ...gatherRules,
  rules: listOf(callback),
  choices: listOf(name, maxPanel),
  arbiter,
  notes: anything,
};

export function checkPoll(kind: "gather" | "decide", capability: string, options: GatherOptions | DecideOptions): void {
  name("the capability", capability);
  const given = isRecord(options) && unshared.find((option) => options[option] !== undefined);
  if (given) {
    const advice = 'choose the agents with "agentTags", "version" and "count", and bound the time with "deadlineMs"';
    throw invalid(`${kind} starts a task for each agent, so it has no option "${given}"; ${advice}`);
  }
  checkOptions(kind, options, kind === "gather" ? gatherRules : decideRules);
  const { count = maxPanel, quorum = 1, choices } = options as DecideOptions;
  if (quorum > count) throw invalid(`a quorum of ${quorum} cannot be reached by a count of ${count}`);
  if (choices?.length === 0) throw invalid('option "choices" of decide is empty; leave it out to allow any verdict');
}

function invalid(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}
