import { doCapability } from "@agent-reach/protocol";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import { digestOf } from "../../task/digest.ts";
import type { Conclusion } from "../../task/event.ts";
import { fencesBelow } from "../../task/heritage.ts";
import { ownerOf, type TaskRecord } from "../../task/record.ts";
import { strandOf } from "../../telemetry/tracing.ts";
import { needOf } from "../approval/need.ts";
import { suspectDeadlock } from "../deadlocks/rule.ts";
import type { Rule } from "../rule.ts";

/** The task that runs for all, or that did. The output follows it on a line of its own, as it is. */
interface Entry {
  v: number;
  taskId: string;
  strand: string;
  hops: number;
  endedAt?: number | undefined;
}

const format = 1;
export const sharer = "sharer";

/** Identical calls share one run, and its output is kept for the policy's time. Each call still has its own task. */
export const cache: Rule = {
  admit({ record, policy, world }, { input }) {
    if (policy?.cacheMs === undefined || record.probe) return;
    const { agent, instance, tags, version } = record.selector ?? {};
    const demand = JSON.stringify([
      record.capability,
      agent,
      instance,
      tags,
      version,
      record.contextId,
      record.project,
      // A session's instance remembers, and a strategy's filter may keep some callers from some agents.
      record.session !== undefined && [ownerOf(record), record.session],
      record.preference?.facts,
      // What the run may call decides its outcome too.
      fencesBelow(record)?.map(({ patterns }) => patterns),
      (record.capability === doCapability || world.roster.policies.workflows.has(record.capability)) && [
        record.caller,
        record.tokenId,
      ],
    ]);
    record.cache = { digest: digestOf(demand, input) };
  },

  gate(change) {
    const { record, world } = change;
    if (!record.cache || record.cache.leads) return undefined;
    const found = change.lookUp(keys.cache(record.cache.digest));
    const { entry, output } = found ? parseEntry(found.value) : {};
    if (entry && entry.endedAt === undefined) {
      // The leader may be above it, and waiting for it.
      if (record.retryOf || (entry.strand === strandOf(record) && entry.hops < (record.hops ?? 0))) {
        record.cache = undefined;
        return undefined;
      }
      change.follow(entry.taskId, sharer);
      suspectDeadlock(change);
      const message = `it shares the run of task ${entry.taskId}, an identical call`;
      return { reason: "shared_run", message, taskIds: [entry.taskId] };
    }
    // A task that is run again replaces what is kept.
    if (entry?.endedAt !== undefined && !record.retryOf && world.now < entry.endedAt + (change.policy?.cacheMs ?? 0)) {
      record.cachedFrom = entry.taskId;
      return { state: "succeeded", output: output as string };
    }
    record.cache = { digest: record.cache.digest, leads: true };
    putEntry(change, "");
    return undefined;
  },

  settleTask(change) {
    const { record, output } = change;
    if (!record.cache?.leads) return;
    const cacheMs = change.policy?.cacheMs;
    if (output !== undefined && cacheMs !== undefined && !record.fallbackFrom) putEntry(change, output, cacheMs);
    else change.writes.push({ op: "delete", keys: [keys.cache(record.cache.digest)] });
  },

  aftermaths: {
    [sharer]: {
      needsOutput: true,
      event: (leader, output) => ({
        type: "amended",
        amend(change) {
          const { record } = change;
          if (record.wait?.reason !== "shared_run" || record.wait.taskIds?.[0] !== leader.id) return false;
          const shared = sharedConclusion(leader, output);
          // A policy that came while it waited holds it, as it would a queued task.
          if (!shared || needOf(change)) return true;
          record.cachedFrom = leader.id;
          return shared;
        },
      }),
    },
  },
};

/** For a leader: identical calls that come later do not share its run, and its output is not kept. */
export function leaveCache({ record, writes }: Change): void {
  writes.push({ op: "delete", keys: [keys.cache(record.cache?.digest as string)] });
  record.cache = undefined;
}

/** Only the outcome of a run is shared: a cancel, a deadline or a budget is the leader's own, and the others go on without it. */
function sharedConclusion(leader: TaskRecord, output: string | undefined): Conclusion | undefined {
  const { state, error, attempts, deadline = Number.POSITIVE_INFINITY, endedAt = 0 } = leader;
  if (output !== undefined) return { state: "succeeded", output };
  const last = attempts.at(-1);
  if (!error || !last || last.next || endedAt >= deadline || error.reason === "BUDGET_EXCEEDED") return undefined;
  return state === "failed" || state === "timed_out" ? { state, error } : undefined;
}

function parseEntry(text: string): { entry?: Entry; output?: string } {
  const end = text.indexOf("\n");
  const entry = JSON.parse(text.slice(0, end)) as Entry;
  checkFormat("a cached result", entry.v, format);
  return { entry, output: text.slice(end + 1) };
}

function putEntry({ record, writes, world }: Change, output: string, ttlMs?: number): void {
  const { id: taskId, hops = 0, endedAt } = record;
  const entry: Entry = { v: format, taskId, strand: strandOf(record), hops, endedAt };
  // Entries come and go, so a count would let a guard mistake one for another.
  const version = 1 + Math.floor(world.random() * 2 ** 48);
  const key = keys.cache(record.cache?.digest as string);
  writes.push({ op: "put", key, version, value: `${JSON.stringify(entry)}\n${output}`, ttlMs });
}
