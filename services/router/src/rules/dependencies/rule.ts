import { type FailureData, ReachError } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import { failure } from "../../task/failures.ts";
import { descendsFrom, isFinal, maxNamedTasks, type TaskRecord } from "../../task/record.ts";
import { noteDependency } from "../pairings/rule.ts";
import type { Rule } from "../rule.ts";

export const dependent = "dependent";

/** A task waits until those that it depends on have succeeded, and fails as soon as one has not. */
export const dependencies: Rule = {
  admit(change, { dependencies: needed }) {
    if (!needed) return;
    const { record } = change;
    const above = needed.find(({ id }) => descendsFrom(record, id));
    if (above) {
      const message = `a child cannot depend on task ${above.id}, whose ending cancels it`;
      throw new ReachError("DEADLOCK", `${message}; pass "detached", or use onComplete`);
    }
    const failed = needed.find(({ state }) => isFinal(state) && state !== "succeeded");
    if (failed) {
      record.doomedBy = failureThrough(failed);
      return;
    }
    const unmet = needed.filter(({ state }) => !isFinal(state));
    for (const { id, capability } of unmet) {
      // Not its version, which changes while it runs.
      change.guards.push({ on: "member", index: keys.unfinished(capability), member: id, present: true });
      change.follow(id, dependent);
    }
    if (unmet.length > 0) record.unmet = unmet.map(({ id }) => id);
  },

  gate({ record }) {
    const { doomedBy, unmet, dependsOn } = record;
    if (doomedBy) {
      record.doomedBy = undefined;
      return { state: "failed", error: doomedBy };
    }
    if (!unmet) return undefined;
    const message =
      unmet.length === 1
        ? `it depends on task ${unmet[0]}, which has not ended`
        : `${unmet.length} of the ${dependsOn?.length} tasks that it depends on have not ended`;
    return { reason: "dependency", message, taskIds: unmet.slice(0, maxNamedTasks) };
  },

  aftermaths: {
    [dependent]: {
      event: (ended) => ({
        type: "amended",
        amend(change) {
          const { record } = change;
          if (!record.unmet?.includes(ended.id)) return false;
          if (ended.state !== "succeeded") return { state: "failed", error: failureThrough(ended) };
          noteDependency(change, ended);
          record.unmet = record.unmet.length > 1 ? record.unmet.filter((id) => id !== ended.id) : undefined;
          return true;
        },
      }),
    },
  },
};

/** Its cause is the failure at the start of the chain, however long that is. */
function failureThrough({ id, state, error }: TaskRecord): FailureData {
  const cause = error?.reason === "DEPENDENCY_FAILED" ? error.cause : error;
  const message = `it depends on task ${id}, which ended as ${state}; see "reach task ${cause?.taskId ?? id}"`;
  return { ...failure("DEPENDENCY_FAILED", message, false), cause };
}
