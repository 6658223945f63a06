// What a task's life adds to the tally. totals.proto defines each count.
import { isBuiltIn, otherName, residentServing, type TotalName } from "@agent-reach/protocol";
import type { Signs } from "../alerts/signs.ts";
import type { Controls } from "../controls/controls.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { deadLetterTimer } from "../rules/dead-letters/rule.ts";
import type { Scope } from "../scope.ts";
import type { Effect } from "../task/event.ts";
import {
  type AttemptOutcome,
  askedFor,
  type EndedAttempt,
  type FinalState,
  handBacks,
  type Task,
  type TaskRecord,
} from "../task/record.ts";
import type { Edge } from "./tally.ts";

interface Parts {
  roster: RosterFollower;
  controls: Controls;
  lookout: { signs: Signs };
}

const endings: Readonly<Record<FinalState, TotalName>> = {
  succeeded: "succeeded",
  failed: "failed",
  timed_out: "timedOut",
  canceled: "canceled",
};
const handedBack: ReadonlySet<AttemptOutcome> = new Set(handBacks);
const deadLetterPrefix = `${deadLetterTimer}:`;

/** Each thing is counted by the one replica that committed it, so the replicas' counts add up. */
export class TaskCounter {
  readonly #scope: Scope;
  readonly #parts: Parts;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  created(record: TaskRecord): void {
    if (isCounted(record)) this.#edge(record, capabilityOf(record), "").add("submitted");
  }

  /** A task that is being sent to an instance of this agent. */
  assigned({ record, claim }: Task, agent: string): void {
    if (record.attempts.length > 0 || !isCounted(record)) return;
    const edge = this.#edge(record, askedFor(record), agent);
    edge.add("found");
    edge.time("wait", Math.max(0, (claim?.at ?? this.#scope.store.now()) - (record.queuedAt ?? record.createdAt)));
  }

  committed(record: TaskRecord, effect: Effect): void {
    if (effect.type === "attempted") this.#attempted(record, effect.capability);
    else if (effect.type === "ended") this.#ended(record);
    else if (effect.type === "timer" && effect.timer.startsWith(deadLetterPrefix)) {
      this.#scope.tally.runningOf(this.#scope.namespace, capabilityOf(record)).deadLetters++;
    }
  }

  /** A client's submit that made no task. One that met an outage will be sent again, and is no refusal. */
  refused(capability: string, caller: string, reason: string): void {
    if (isBuiltIn(capability) || reason === "UNAVAILABLE") return;
    const { tally, namespace } = this.#scope;
    const roster = this.#parts.roster.current;
    const isKnown = roster.knows(capability) || residentServing(capability) !== undefined;
    const name = isKnown ? capability : otherName;
    const { refusals } = tally.runningOf(namespace, name);
    refusals.set(reason, (refusals.get(reason) ?? 0) + 1);
    // The same reason is given for an `onComplete` that is unknown.
    if (reason === "UNKNOWN_CAPABILITY" && (!isKnown || roster.retiredFrom(capability))) {
      tally.edge(namespace, name, caller, "").add("unfound");
      if (!isKnown) this.#parts.lookout.signs.unregistered(capability);
    }
  }

  #attempted(record: TaskRecord, capability: string): void {
    const { agent, outcome, usage, unstarted, next, startedAt, endedAt } = record.attempts.at(-1) as EndedAttempt;
    if (record.probe && !usage) return;
    const edge = this.#edge(record, capability, agent);
    if (usage) {
      edge.add("inputTokens", usage.inputTokens);
      edge.add("outputTokens", usage.outputTokens);
      edge.add("cost", usage.cost);
    }
    if (record.probe) return;
    edge.running.outcomes[outcome]++;
    if (handedBack.has(outcome)) return;
    edge.add("attempts");
    if (outcome !== "succeeded" && outcome !== "canceled") edge.add("failedAttempts");
    if (next) edge.add("retries");
    if (!unstarted) edge.time("run", endedAt - startedAt);
  }

  #ended(record: TaskRecord): void {
    if (!isCounted(record)) return;
    const edge = this.#edge(record, capabilityOf(record), record.attempts.at(-1)?.agent ?? "");
    edge.add(endings[record.state as FinalState]);
    if (record.attempts.length === 0 && this.#lackedAgent(record)) edge.add("unfound");
  }

  #lackedAgent({ state, error, waitedFirst, queuedAt, capability }: TaskRecord): boolean {
    if (error?.reason === "NO_AGENT" || error?.reason === "UNKNOWN_CAPABILITY") return true;
    if (state !== "timed_out" || (waitedFirst && queuedAt === undefined)) return false;
    return this.#parts.controls.current.pauses.holding(capability).length === 0;
  }

  #edge(record: TaskRecord, capability: string, agent: string): Edge {
    return this.#scope.tally.edge(this.#scope.namespace, capability, this.#callerOf(record), agent);
  }

  /** A step's record names the run's caller, whose rights it has, but it is the workflow that calls. */
  #callerOf({ caller, parentId, chain }: TaskRecord): string {
    const above = parentId === undefined ? undefined : chain?.at(-1)?.capability;
    if (above === undefined) return caller;
    const roster = this.#parts.roster.current;
    return roster.residentOf(above) || residentServing(above) || roster.retiredFrom(above) ? above : caller;
  }
}

/** A step, a sleep or a question is a part of its task, and a probe is nobody's work. */
function isCounted({ capability, probe }: TaskRecord): boolean {
  return !probe && !isBuiltIn(capability);
}

/** The router stores a task of its own as having failed, where a client's would be refused. */
function capabilityOf(record: TaskRecord): string {
  return record.error?.reason === "UNKNOWN_CAPABILITY" && record.attempts.length === 0 ? otherName : askedFor(record);
}
