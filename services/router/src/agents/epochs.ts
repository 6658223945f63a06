import { quote, ReachError } from "@agent-reach/protocol";
import type { Guard, Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import { Crowd } from "./crowd.ts";

export type Standing = "attached" | "detached" | "evicted";

export interface Epoch {
  /** 0 for an instance that the store does not know. */
  epoch: number;
  standing: Standing | undefined;
  /** It is not evicted before then: the registry may not have heard of its attach, or its grace is not over. */
  safeUntil: number;
  /** Where there are tokens, the only agent that may attach under this id. */
  agent?: string | undefined;
}

export const graceTimer = "grace";
const format = 1;

export function epochGuard(instance: string, epoch: number): Guard {
  return { on: "version", key: keys.instance(instance), version: epoch };
}

/** Each change of an instance's standing raises its epoch, so an earlier holder can neither take for it nor evict it. */
export class Epochs {
  readonly crowd: Crowd;
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #committer: Committer;

  constructor(scope: Scope, { reader, committer }: { reader: Reader; committer: Committer }) {
    this.crowd = new Crowd(scope.limits);
    this.#scope = scope;
    this.#reader = reader;
    this.#committer = committer;
  }

  async read(instance: string): Promise<Epoch> {
    const stored = await this.#reader.record(keys.instance(instance));
    if (!stored) return { epoch: 0, standing: undefined, safeUntil: 0 };
    const { v, standing, safeUntil, agent } = JSON.parse(stored.value) as Omit<Epoch, "epoch"> & { v: number };
    checkFormat(`instance ${instance}`, v, format);
    return { epoch: stored.version, standing, safeUntil, agent };
  }

  async attach(instance: string, agent?: string): Promise<number> {
    for (;;) {
      const { epoch, standing, agent: earlier = agent } = await this.read(instance);
      if (agent !== undefined && earlier !== agent) {
        const message = `instance ${instance} is not one of ${quote(agent)}'s; make each instance's id at random`;
        throw new ReachError("PERMISSION_DENIED", message);
      }
      const safeUntil = this.#scope.store.now() + this.#scope.limits.leaseMs;
      const raised = await this.#raise(instance, epoch, { standing: "attached", safeUntil, agent }, [
        cancelGrace(instance),
      ]);
      if (!raised) continue;
      if (standing === "attached") this.crowd.arrived();
      return raised;
    }
  }

  /** Gives when the instance's grace ends, or undefined if it has a newer stream already. */
  async detach(instance: string, epoch: number, agent?: string): Promise<number | undefined> {
    const due = this.#scope.store.now() + this.#scope.limits.reconnectGraceMs;
    const raised = await this.#raise(instance, epoch, { standing: "detached", safeUntil: due, agent }, [
      graceUntil(instance, due),
    ]);
    return raised && due;
  }

  /** Puts its grace timer where its standing says, should the timer have been postponed from an earlier time. */
  async resetGrace(instance: string, { epoch, standing, safeUntil }: Epoch): Promise<void> {
    const timer = standing === "attached" ? cancelGrace(instance) : graceUntil(instance, safeUntil);
    await this.#committer.commit({ guards: [epochGuard(instance, epoch)], writes: [timer] });
  }

  /** Gives the new epoch, or undefined if the instance has moved on from this one. */
  async evict(instance: string, epoch: number): Promise<number | undefined> {
    const { agent } = await this.read(instance);
    return this.#raise(instance, epoch, { standing: "evicted", safeUntil: 0, agent }, []);
  }

  /** Removes every trace of an evicted instance that holds nothing. */
  async forget(instance: string, epoch: number): Promise<void> {
    await this.#committer.commit({
      guards: [epochGuard(instance, epoch), { on: "size", index: keys.held(instance), atMost: 0 }],
      writes: [
        { op: "delete", keys: [keys.instance(instance)] },
        { op: "remove", index: keys.holders, members: [instance] },
        cancelGrace(instance),
      ],
    });
  }

  async #raise(
    instance: string,
    epoch: number,
    next: Omit<Epoch, "epoch">,
    writes: Write[],
  ): Promise<number | undefined> {
    // From the clock, so that epochs go on rising after an instance's record was forgotten.
    const version = Math.max(epoch + 1, this.#scope.store.now());
    const { applied } = await this.#committer.commit({
      guards: [epochGuard(instance, epoch)],
      writes: [
        { op: "put", key: keys.instance(instance), version, value: JSON.stringify({ v: format, ...next }) },
        { op: "add", index: keys.holders, member: instance, score: next.safeUntil },
        ...writes,
      ],
    });
    return applied ? version : undefined;
  }
}

function graceUntil(instance: string, due: number): Write {
  return { op: "add", index: keys.timers, member: `${graceTimer}:${instance}`, score: due };
}

function cancelGrace(instance: string): Write {
  return { op: "remove", index: keys.timers, members: [`${graceTimer}:${instance}`] };
}
