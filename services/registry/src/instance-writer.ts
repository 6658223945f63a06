import { randomInt } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { quote, ReachError, splitBatch } from "@agent-reach/protocol";
import {
  type Guard,
  maxTransactions,
  type Store,
  type Transaction,
  type Versioned,
  type Write,
} from "@agent-reach/store";
import {
  decodeInstance,
  encodeInstance,
  type InstanceState,
  isLive,
  leaseStart,
  routingOf,
  statusOf,
} from "./instance.ts";
import { home, type InstanceRef, keys, refOf } from "./keys.ts";
import type { Revisions } from "./revisions.ts";

/** Live in one namespace. A roster names them all, and must fit in a message. */
const maxInstances = 10_000;
/** Only changes to the same instance through other replicas can make a round fail. */
const maxRounds = 20;

type State = InstanceState | undefined;

/** Pure, since it runs again if the instance changed meanwhile. Giving undefined erases the instance. */
export type Transition = (state: State, now: number) => State;

interface Update {
  namespace: string;
  id: string;
  transition: Transition;
  rounds: number;
  resolve(state: State): void;
  reject(error: unknown): void;
}

interface Change {
  update: Update;
  after: State;
  transaction: Transaction;
  /** Whether it advances a revision that is watched. Most renewals do not. */
  isNews?: boolean;
}

/** Changes instances in batches of one read and then guarded commits. Each guard is on the instance's own record. */
export class InstanceWriter {
  readonly #store: Store;
  readonly #revisions: Revisions;
  #waiting: Update[] = [];
  #writing = false;

  constructor(store: Store, revisions: Revisions) {
    this.#store = store;
    this.#revisions = revisions;
  }

  /** Gives the state after the transition, once that is stored. */
  update(namespace: string, id: string, transition: Transition): Promise<State> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ namespace, id, transition, rounds: 0, resolve, reject });
      if (!this.#writing) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#writing = true;
    await setImmediate();
    while (this.#waiting.length > 0) {
      const batch = this.#waiting;
      this.#waiting = [];
      try {
        await this.#write(batch);
      } catch (error) {
        for (const update of batch) update.reject(error);
        this.#waiting = this.#waiting.filter(({ rounds }) => rounds === 0);
      }
    }
    this.#writing = false;
  }

  async #write(batch: Update[]): Promise<void> {
    const refs = batch.map(({ namespace, id }) => refOf(namespace, id));
    const { records } = await this.#store.read(home, { records: refs.map(keys.instance) });
    // A later update of an instance builds on the earlier one, and fails its guard if that did.
    const written = new Map<InstanceRef, Versioned | undefined>();
    const changes: Change[] = [];
    for (const [i, update] of batch.entries()) {
      const ref = refs[i] as InstanceRef;
      try {
        const change = this.#decide(update, ref, written.has(ref) ? written.get(ref) : records[i]);
        written.set(ref, change.record);
        changes.push(change);
      } catch (error) {
        update.reject(error);
      }
    }
    const calls = [...splitBatch(changes, () => 1, maxTransactions)];
    const results = await Promise.all(
      calls.map((call) =>
        this.#store.commit(
          home,
          call.map(({ transaction }) => transaction),
        ),
      ),
    );
    const again: Update[] = [];
    for (const [i, result] of results.flat().entries()) {
      const { update, after, transaction } = changes[i] as Change;
      if (result.applied) update.resolve(after);
      else if (transaction.guards[result.guard]?.on === "size") update.reject(tooMany(update.namespace));
      else if (++update.rounds < maxRounds) again.push(update);
      else update.reject(new ReachError("UNAVAILABLE", `instance ${quote(update.id)} keeps changing; try again`));
    }
    this.#waiting = again.concat(this.#waiting);
    if (changes.some(({ isNews }) => isNews)) this.#revisions.changed();
  }

  #decide(update: Update, ref: InstanceRef, stored: Versioned | undefined): Change & { record: Versioned | undefined } {
    const { namespace, id } = update;
    const now = this.#store.now();
    const before = stored && decodeInstance(stored.value);
    const after = update.transition(before, now);
    const guards: Guard[] = [{ on: "version", key: keys.instance(ref), version: stored?.version ?? 0 }];
    if (after === before) return { update, after, record: stored, transaction: { guards, writes: [] } };

    const record = after && { version: freshVersion(), value: encodeInstance(after) };
    const writes: Write[] = [];
    const place = (index: string, member: string, score: number | undefined): void => {
      writes.push(
        score === undefined ? { op: "remove", index, members: [member] } : { op: "add", index, member, score },
      );
    };
    writes.push(
      record ? { op: "put", key: keys.instance(ref), ...record } : { op: "delete", keys: [keys.instance(ref)] },
    );
    place(keys.listed(namespace), id, record?.version);
    place(keys.leases, ref, isLive(after) ? leaseStart(after) : undefined);
    // Since every change thus removes something, a Redis that is full still lets leases be renewed.
    place(keys.gone, ref, after?.goneAt);
    if (isLive(after) !== isLive(before)) {
      place(keys.live(namespace), id, isLive(after) ? 0 : undefined);
      if (isLive(after)) guards.push({ on: "size", index: keys.live(namespace), atMost: maxInstances - 1 });
    }
    // The card that an instance takes up has just been stored.
    if (isLive(after) && (!isLive(before) || before.cardId !== after.cardId)) {
      writes.push(this.#revisions.advance(namespace, "catalog"));
    }
    const rerouted = routingOf(before) !== routingOf(after);
    if (rerouted) writes.push(this.#revisions.advance(namespace, "roster"));
    const isNews = rerouted || (!!before && !!after && statusOf(before) !== statusOf(after));
    if (isNews) writes.push(this.#revisions.advance(namespace, "status"));
    return { update, after, record, isNews, transaction: { guards, writes } };
  }
}

/** Random, for were they counted, a guard on the result of a failed change could match another replica's change. */
function freshVersion(): number {
  return randomInt(1, 2 ** 48);
}

function tooMany(namespace: string): ReachError {
  return new ReachError(
    "TOO_LARGE",
    `namespace ${quote(namespace)} has its limit of ${maxInstances} live instances; stop some, or use another namespace`,
  );
}
