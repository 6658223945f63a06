import type { Policies } from "@agent-reach/config/policies";
import type { NoticeTrigger } from "@agent-reach/config/workflows";
import { compileTopicPattern, type TopicTest } from "@agent-reach/protocol";
import type { ConfigMark } from "../fleet/config-mark.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Mandate } from "../rules/fences/authority.ts";
import { pastHopLimit } from "../rules/hop-limit/rule.ts";
import type { Candidate } from "./appender.ts";
import { isMeshTopic } from "./topics.ts";
import { type RunParts, startRun } from "./triggered-run.ts";

export interface TriggerParts extends RunParts {
  roster: RosterFollower;
}

export interface Triggers {
  /** Stores the runs that some notices start, or gives no promise if they start none. It is safe to repeat. */
  start(candidates: readonly Candidate[]): Promise<unknown> | undefined;
  /** Once a commit has passed its guard, `start` knows of every trigger that had been applied. */
  mark: Pick<ConfigMark, "guard" | "catchUp">;
}

interface Listener {
  workflow: string;
  trigger: NoticeTrigger;
  mandate: Mandate;
  matches: TopicTest;
}

const compiled = new WeakMap<Policies, readonly Listener[]>();

/** Those of the configuration in force. It throws while that is unknown, since a run would otherwise be lost. */
export async function triggersOf(parts: TriggerParts): Promise<Triggers> {
  const { roster } = parts;
  await roster.view();
  const start: Triggers["start"] = (candidates) => {
    const runs = listenersOf(roster.current.policies).flatMap(({ workflow, trigger, mandate, matches }) =>
      candidates
        .filter(
          (candidate) => matches(candidate.notice.topic) && !tellsOfStoppedRun(candidate, parts.scope.limits.maxHops),
        )
        .map((candidate) => startRun(parts, workflow, trigger, mandate, candidate)),
    );
    return runs.length > 0 ? Promise.all(runs) : undefined;
  };
  return { start, mark: roster.mark };
}

function listenersOf(policies: Policies): readonly Listener[] {
  const listeners =
    compiled.get(policies) ??
    [...policies.workflows].flatMap(([workflow, { notice: trigger }]) =>
      trigger
        ? [
            {
              workflow,
              trigger,
              mandate: { tokenId: policies.appliers.get(workflow) },
              matches: compileTopicPattern(trigger.topic),
            },
          ]
        : [],
    );
  compiled.set(policies, listeners);
  return listeners;
}

/**
 * The mesh also announces what becomes of a run that a guard has stopped, and a run for that would go on with the loop.
 * One whose expression failed never met the guards, and is known by its depth.
 */
function tellsOfStoppedRun({ notice, origin }: Candidate, maxHops: number): boolean {
  const run = origin?.chain.at(-1);
  if (!origin || !run || !isMeshTopic(notice.topic)) return false;
  return run.caught === "stopped" || pastHopLimit(origin.chain.slice(0, -1), run, maxHops) !== undefined;
}
