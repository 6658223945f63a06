// Signs of trouble, which tell a look where to measure and give its alerts their examples. A healthy task leaves none,
// so a healthy namespace never asks the hub for its totals.
import { isBuiltIn, otherName, residentServing, shortened } from "@agent-reach/protocol";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { DutyParts } from "../patrol/duty.ts";
import type { Scope } from "../scope.ts";
import type { Effect } from "../task/event.ts";
import { askedFor, type EndedAttempt, handBacks, type TaskRecord } from "../task/record.ts";
import { type AlertKind, thresholdOf } from "./thresholds.ts";

/** The latest of its kind for one capability. */
export interface Sign {
  at: number;
  /** Empty for a submit that was refused. */
  taskId: string;
  /** In a sign of `otherName`: the name that nobody has registered. */
  askedFor?: string | undefined;
  /** Of the task's error. */
  message?: string | undefined;
  /** It gave up though the capability had a live instance, which its selector left out. */
  passedOver?: boolean | undefined;
}

export type SignsOfCapability = Partial<Record<AlertKind, Sign>>;

type Parts = DutyParts & { roster: RosterFollower };

const format = 1;
const maxMessageBytes = 300;
const maxRead = 20_000;
const handedBack: ReadonlySet<string> = new Set(handBacks);

/** Totals are summed in whole steps, and so remember a task for a little longer than the window. */
const keptMs = ({ limits }: Scope): number => limits.alertWindowMs + limits.alertHoldMs;

/** They gather in memory, so that a task pays nothing for one. Trouble that lasts makes up for any that a crash loses. */
export class Signs {
  readonly #parts: Parts;
  /** By `kind:capability`. */
  readonly #unsaved = new Map<string, Sign>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  committed(record: TaskRecord, effect: Effect): void {
    if (effect.type === "attempted") this.#attempted(record, effect.capability);
    else if (effect.type === "ended" && (record.state === "failed" || record.state === "timed_out"))
      this.#failed(record);
  }

  note(kind: AlertKind, capability: string, sign: Omit<Sign, "at">): void {
    this.#unsaved.set(`${kind}:${capability}`, { ...sign, at: this.#parts.scope.store.now() });
  }

  /** Something has asked for a capability that nobody has registered. */
  unregistered(capability: string, taskId = ""): void {
    this.note("no_agent", otherName, { taskId, askedFor: shortened(capability, maxMessageBytes) });
  }

  async save(): Promise<void> {
    const { scope, committer } = this.#parts;
    const saving = [...this.#unsaved].map(async ([member, sign]) => {
      const message = sign.message && shortened(sign.message, maxMessageBytes);
      const value = JSON.stringify({ v: format, ...sign, message });
      await committer.commit({
        guards: [],
        writes: [
          { op: "raise", index: keys.alertSigns, member, score: sign.at },
          { op: "put", key: keys.alertSign(member), version: 1, value, ttlMs: keptMs(scope) },
        ],
      });
      if (this.#unsaved.get(member) === sign) this.#unsaved.delete(member);
    });
    await Promise.all(saving);
  }

  /** Every replica's, by capability. It drops those whose time is over. */
  async read(): Promise<Map<string, SignsOfCapability>> {
    const { scope, reader, committer } = this.#parts;
    const index = keys.alertSigns;
    const found = new Map<string, SignsOfCapability>();
    const below = scope.store.now() - keptMs(scope);
    const reading = (await reader.range({ index, limit: maxRead })).map(async ({ member, score }) => {
      if (score < below) {
        const removal = { op: "remove", index, members: [member] } as const;
        await committer.commit({ guards: [{ on: "score", index, member, below }], writes: [removal] });
        return;
      }
      const stored = await reader.record(keys.alertSign(member));
      if (!stored) return;
      const { v, ...sign } = JSON.parse(stored.value) as Sign & { v: number };
      checkFormat("a sign for an alert", v, format);
      const colon = member.indexOf(":");
      const capability = member.slice(colon + 1);
      found.set(capability, { ...found.get(capability), [member.slice(0, colon)]: { ...sign, at: score } });
    });
    await Promise.all(reading);
    return found;
  }

  #attempted({ id, attempts, probe }: TaskRecord, capability: string): void {
    const { scope, roster } = this.#parts;
    const { startedAt, endedAt, outcome, unstarted } = attempts.at(-1) as EndedAttempt;
    const threshold = thresholdOf("latency", scope.limits, roster.current.policies.of(capability));
    if (threshold === undefined || endedAt - startedAt <= threshold) return;
    if (!probe && !unstarted && !handedBack.has(outcome)) this.note("latency", capability, { taskId: id });
  }

  #failed(record: TaskRecord): void {
    const { id: taskId, error, state, attempts, probe } = record;
    if (probe || isBuiltIn(record.capability)) return;
    const roster = this.#parts.roster.current;
    const capability = askedFor(record);
    if (error?.reason === "UNKNOWN_CAPABILITY") {
      // It may also be the error of its `onComplete`, or of a call that its handler made.
      if (attempts.length === 0 && !roster.knows(capability) && !residentServing(capability))
        this.unregistered(capability, taskId);
      return;
    }
    const ranOut = state === "timed_out" && attempts.length === 0 && roster.match(record).seats.length === 0;
    if (error?.reason === "NO_AGENT" || ranOut) {
      const passedOver = roster.match({ capability }).seats.length > 0;
      this.note("no_agent", capability, { taskId, message: error?.message, passedOver });
    } else this.note("failures", capability, { taskId, message: error && `${error.reason}: ${error.message}` });
  }
}
