import { cutText, ReachError, type Reason } from "@agent-reach/protocol";
import { noFallback } from "../caller/draft.ts";
import type { TaskOptions } from "../caller/task-options.ts";
import type { Panel } from "./panel.ts";
import type { Sitting } from "./sitting.ts";
import type { Gathered, MissingReply } from "./together.ts";

/** What can befall one agent's task. Any other error is the request's, or the whole tree's, and is thrown. */
const absences: readonly Reason[] = [
  "HANDLER_FAILED",
  "AGENT_LOST",
  "NO_AGENT",
  "TIMED_OUT",
  "CANCELED",
  "INVALID_INPUT",
  "INVALID_OUTPUT",
  "CIRCUIT_OPEN",
  "OUTCOME_UNKNOWN",
  "REJECTED",
  "DEADLOCK",
];
const maxMessageBytes = 1024;

export type Replies = Omit<Gathered, "quorate">;

export function missingFor(agent: string, reason: Reason, message: string): MissingReply {
  return { agent, reason, message: cutText(message, maxMessageBytes) };
}

/** The tasks of a panel's agents. */
export class Poll {
  /** Settles when `enough` have replied, or all have ended. */
  readonly closed: Promise<Replies>;
  readonly #withdrawal = new AbortController();

  constructor(sitting: Sitting, { agents, leftMs }: Panel, options: TaskOptions, enough: number = agents.length) {
    const { capability, input, asker, task, parts } = sitting;
    const signal = AbortSignal.any([this.#withdrawal.signal, ...(options.signal ? [options.signal] : [])]);
    const outputs = new Map<string, unknown>();
    const errors = new Map<string, ReachError>();
    const isAbsence = (error: unknown): error is ReachError =>
      error instanceof ReachError && absences.includes(error.reason) && !task?.ending && !signal.aborted;

    const decided = new Promise<void>((resolve, reject) => {
      const calls = agents.map(async (agent) => {
        const key = sitting.keyOfAgent(agent);
        // One stand-in would otherwise speak for every agent whose breaker is open.
        const own = { ...options, agent, signal, totalTimeoutMs: leftMs, key, [noFallback]: true };
        try {
          const output = await parts.caller.call(capability, input, own, asker);
          if (outputs.size < enough) outputs.set(agent, output);
          if (outputs.size === enough) resolve();
        } catch (error) {
          if (!isAbsence(error) || parts.connection.closed.aborted) throw error;
          errors.set(agent, error);
        }
      });
      Promise.all(calls).then(() => resolve(), reject);
    });

    this.closed = decided.then(() => {
      const misfits = [...errors.values()].filter(({ reason }) => reason === "INVALID_INPUT");
      if (misfits[0] && misfits.length === agents.length) throw misfits[0];
      const missing = (agent: string): MissingReply => {
        const { reason = "CANCELED", message = "the quorum was reached without it" } = errors.get(agent) ?? {};
        return missingFor(agent, reason, message);
      };
      return {
        replies: agents.filter((agent) => outputs.has(agent)).map((agent) => ({ agent, output: outputs.get(agent) })),
        missing: agents.filter((agent) => !outputs.has(agent)).map(missing),
      };
    });
    // After an outage the handler runs again, and must find its children still at work.
    this.closed.catch((error) => (task && error?.reason === "UNAVAILABLE") || this.withdraw());
  }

  /** Cancels the tasks that have not ended. */
  withdraw(): void {
    this.#withdrawal.abort();
  }
}
