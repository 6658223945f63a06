// Which namespaces need a resident for a capability of the mesh's own. No configuration says so, and residents store
// nothing, so routers keep a list for each such capability, with the time at which each namespace last had the need.
import { allResidents, onBeat, pause, type Resident, residentServing, residents } from "@agent-reach/protocol";
import type { Store } from "@agent-reach/store";
import { directory, keys } from "../keys.ts";
import type { Scope } from "../scope.ts";
import type { TaskRecord } from "../task/record.ts";

interface Named {
  namespaces: string[];
}

/** For each resident, the namespaces in its list and when each was last renewed. */
type Lists = Map<Resident, Map<string, number>>;

const renewMs = 60_000;
/** After which the resident leaves the namespace. A task that is still unfinished renews the listing all the while. */
const keptMs = 60 * 60_000;
const pollMs = 1000;
const maxListed = 100_000;
const maxNamed = 1000;

const listOf = ({ ownCapability }: Resident): string => directory.demand(ownCapability);

/** The indexes whose sizes `ResidentDemand.review` is given. */
export const demandIndexes = allResidents.map(({ ownCapability }) => keys.unfinished(ownCapability));

/** One namespace's place in the lists. It cannot be written with a task, so each review of the namespace repairs it. */
export class ResidentDemand {
  readonly #scope: Scope;
  readonly #renewedAt = new Map<Resident, number>();

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  created({ webhook, capability }: TaskRecord): void {
    // From the submit on, so that a bridge is there by the time that the task ends.
    if (webhook) this.#askFor(residents.bridge);
    const resident = residentServing(capability);
    if (resident) this.#askFor(resident);
  }

  async review(sizes: readonly number[]): Promise<void> {
    await Promise.all(allResidents.filter((_, at) => sizes[at]).map((resident) => this.#renew(resident)));
  }

  #askFor(resident: Resident): void {
    this.#scope.loops.run(`asking for the ${resident.service}`, this.#renew(resident));
  }

  async #renew(resident: Resident): Promise<void> {
    const { store, namespace } = this.#scope;
    if (performance.now() - (this.#renewedAt.get(resident) ?? Number.NEGATIVE_INFINITY) < renewMs) return;
    this.#renewedAt.set(resident, performance.now());
    const listing = { op: "add", index: listOf(resident), member: namespace, score: store.now() } as const;
    await store.commit(directory.namespace, [{ guards: [], writes: [listing] }]).catch((error: unknown) => {
      this.#renewedAt.delete(resident);
      throw error;
    });
  }
}

/** The lists, as one router reads them. All its watchers share one poll, which runs only while there are any. */
export class DemandLists {
  readonly #store: Store;
  #poll: Promise<Lists> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  async has(resident: Resident, namespace: string): Promise<boolean> {
    const { scores } = await this.#store.read(directory.namespace, {
      scores: [{ index: listOf(resident), member: namespace }],
    });
    return scores[0] !== undefined;
  }

  /** Adds to the registry's watch each namespace in the resident's list, and names it again when it is renewed. */
  async *beside(declared: AsyncIterable<Named>, resident: Resident): AsyncGenerator<Named> {
    const watch = declared[Symbol.asyncIterator]();
    let told = new Map<string, number>();
    let [next, polled] = [leftPending(watch.next()), leftPending(this.#read())];
    for (;;) {
      const heard = await Promise.race([next, polled]);
      if (heard instanceof Map) {
        const listed = heard.get(resident) ?? told;
        const changed = [...listed.keys()].filter((namespace) => listed.get(namespace) !== told.get(namespace));
        told = listed;
        while (changed.length > 0) yield { namespaces: changed.splice(0, maxNamed) };
        polled = this.#nextPoll();
      } else {
        if (heard.done) return;
        yield heard.value;
        next = leftPending(watch.next());
      }
    }
  }

  #nextPoll(): Promise<Lists> {
    this.#poll ??= leftPending(
      pause(onBeat(pollMs)).then(() => {
        this.#poll = undefined;
        return this.#read();
      }),
    );
    return this.#poll;
  }

  /** It drops from the lists those whose time is over. */
  async #read(): Promise<Lists> {
    const store = this.#store;
    const { ranges } = await store.read(directory.namespace, {
      ranges: allResidents.map((resident) => ({ index: listOf(resident), limit: maxListed })),
    });
    const lists: Lists = new Map();
    for (const [at, resident] of allResidents.entries()) {
      const listed = ranges[at] ?? [];
      lists.set(resident, new Map(listed.map(({ member, score }) => [member, score])));
      const over = listed.filter(({ score }) => score < store.now() - keptMs).slice(0, maxNamed);
      if (over.length === 0) continue;
      const removal = { op: "remove", index: listOf(resident), members: over.map(({ member }) => member) } as const;
      await store.commit(directory.namespace, [{ guards: [], writes: [removal] }]);
    }
    return lists;
  }
}

/** For what is still pending when its watcher goes, and may then fail with nobody to hear of it. */
function leftPending<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}
