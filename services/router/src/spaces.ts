import { messageOf, type Principal } from "@agent-reach/protocol";
import { type Call, Loops } from "@agent-reach/service-kit";
import type { Write } from "@agent-reach/store";
import { alertIndexes } from "./alerts/lookout.ts";
import { startCleanUp } from "./clean-up/duty.ts";
import { checkFormat } from "./format.ts";
import { directory, keys } from "./keys.ts";
import { type Envelope, envelopeFormat } from "./mail/post.ts";
import { demandIndexes } from "./residents/demand.ts";
import { discoverSchedules } from "./schedules/discovery.ts";
import type { Scope, Shared } from "./scope.ts";
import { Space } from "./space.ts";

interface Tenancy {
  space: Space;
  usedAt: number;
  streams: number;
}

const maxNamespaces = 100_000;

/**
 * The namespaces that this replica works in: those of its clients, and those with work that needs no client, which
 * are listed in the store for every replica to look after. Any other is let go, and costs nothing until its next use.
 */
export class Spaces {
  readonly #options: Shared;
  readonly #replica: string;
  readonly #loops: Loops;
  readonly #tenancies = new Map<string, Tenancy>();

  constructor(options: Shared, replica: string) {
    this.#options = options;
    this.#replica = replica;
    this.#loops = new Loops(options.log);
    this.#loops.mayDoze(options.limits);
    this.#loops.every("listing namespaces", Math.ceil(options.limits.heartbeatMs / 2), async () => {
      const listed = { index: directory.index, limit: maxNamespaces };
      const { ranges } = await options.store.read(directory.namespace, { ranges: [listed] });
      for (const { member } of ranges.flat()) this.#tenancyOf(member);
    });
    this.#loops.every("reviewing namespaces", options.limits.heartbeatMs, async () => {
      await Promise.all([...this.#tenancies.values()].map((tenancy) => this.#review(tenancy)));
    });
    discoverSchedules(options, this.#loops, (namespace) => this.of({ namespace }));
    startCleanUp((namespace) => this.#scopeOf(namespace));
  }

  of({ namespace }: Pick<Principal, "namespace">): Space {
    const tenancy = this.#tenancyOf(namespace);
    tenancy.usedAt = performance.now();
    return tenancy.space;
  }

  /** Looking at them keeps none. */
  all(): Space[] {
    return [...this.#tenancies.values()].map(({ space }) => space);
  }

  /** For a two-way stream, which keeps its space for as long as it is open. */
  keptFor({ principal, signal }: Call): Space {
    const tenancy = this.#tenancyOf(principal.namespace);
    tenancy.streams++;
    signal.addEventListener("abort", () => {
      tenancy.streams--;
      tenancy.usedAt = performance.now();
    });
    return tenancy.space;
  }

  /** Takes a message from this replica's inbox. */
  receive(body: string): void {
    try {
      const { v, from, namespace, letters } = JSON.parse(body) as Envelope;
      checkFormat(`a message from replica ${from}`, v, envelopeFormat);
      const space = from === this.#replica ? undefined : this.#tenancies.get(namespace)?.space;
      if (space) for (const letter of letters) space.receive(letter);
    } catch (error) {
      this.#options.log.warn(`a message from another replica was dropped: ${messageOf(error)}`);
    }
  }

  async stop(): Promise<void> {
    await this.#loops.stop();
    await Promise.all([...this.#tenancies.values()].map(({ space }) => space.scope.loops.stop()));
  }

  #scopeOf(namespace: string): Scope {
    const principal = { namespace, identity: "router" };
    const callOptions = { principal, timeoutMs: this.#options.limits.requestTimeoutMs };
    return { ...this.#options, replica: this.#replica, namespace, loops: this.#loops, principal, callOptions };
  }

  #tenancyOf(namespace: string): Tenancy {
    let tenancy = this.#tenancies.get(namespace);
    if (!tenancy) {
      const log = this.#options.log.child({ namespace });
      const loops = new Loops(log, this.#loops);
      if (this.#loops.signal.aborted) void loops.stop();
      const space = new Space({ ...this.#scopeOf(namespace), log, loops });
      tenancy = { space, usedAt: performance.now(), streams: 0 };
      this.#tenancies.set(namespace, tenancy);
    }
    return tenancy;
  }

  /** The listing cannot be guarded on the namespace's own keys, so a wrong one is put right by the next review. */
  async #review(tenancy: Tenancy): Promise<void> {
    const { store, limits } = this.#options;
    const { reader, waiters, demand, scope } = tenancy.space;
    // A cached result expires by itself, but somebody must then release its hold.
    const { sizes } = await reader.read({
      sizes: [...demandIndexes, keys.holders, keys.timers, keys.tasks, keys.holds("cache"), ...alertIndexes],
    });
    await demand.review(sizes);
    const hasWork = sizes.some((size) => size > 0);
    const listing: Write = hasWork
      ? { op: "add", index: directory.index, member: scope.namespace, score: 0 }
      : { op: "remove", index: directory.index, members: [scope.namespace] };
    await store.commit(directory.namespace, [{ guards: [], writes: [listing] }]);
    // By then any call that found the space has ended, or waits.
    const unused = performance.now() - tenancy.usedAt > 2 * limits.requestTimeoutMs;
    if (hasWork || !unused || tenancy.streams > 0 || waiters.size > 0) return;
    this.#tenancies.delete(scope.namespace);
    await scope.loops.stop();
  }
}
