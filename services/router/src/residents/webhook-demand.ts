// Which namespaces need a bridge for their webhooks. No configuration says so, and bridges store nothing, so routers
// keep one list for the mesh, with the time at which each namespace last had the need.
import { pause, webhookCapability } from "@agent-reach/protocol";
import type { Store } from "@agent-reach/store";
import { directory } from "../keys.ts";
import type { Scope } from "../scope.ts";
import type { TaskRecord } from "../task/record.ts";

interface Named {
  namespaces: string[];
}

const renewMs = 60_000;
/** After which bridges leave the namespace. A delivery that is still unfinished renews the listing all the while. */
const keptMs = 60 * 60_000;
const pollMs = 500;
const maxListed = 100_000;
const maxNamed = 1000;

/** One namespace's place in the list. It cannot be written with a task, so each review of the namespace repairs it. */
export class WebhookDemand {
  readonly #scope: Scope;
  #renewedAt = Number.NEGATIVE_INFINITY;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** From the submit on, so that a bridge is there by the time that the task ends. */
  created({ webhook, capability }: TaskRecord): void {
    if (webhook || capability === webhookCapability) this.#scope.loops.run("asking for a bridge", this.renew());
  }

  async renew(): Promise<void> {
    const { store, namespace } = this.#scope;
    if (performance.now() - this.#renewedAt < renewMs) return;
    this.#renewedAt = performance.now();
    const listing = { op: "add", index: directory.webhooks, member: namespace, score: store.now() } as const;
    await store.commit(directory.namespace, [{ guards: [], writes: [listing] }]).catch((error: unknown) => {
      this.#renewedAt = Number.NEGATIVE_INFINITY;
      throw error;
    });
  }
}

export async function needsWebhooks(store: Store, namespace: string): Promise<boolean> {
  const { scores } = await store.read(directory.namespace, {
    scores: [{ index: directory.webhooks, member: namespace }],
  });
  return scores[0] !== undefined;
}

/** Adds to the registry's watch each namespace in the list, and names it again when it is renewed. */
export async function* withWebhookDemand(declared: AsyncIterable<Named>, store: Store): AsyncGenerator<Named> {
  const watch = declared[Symbol.asyncIterator]();
  const ask = (): Promise<IteratorResult<Named>> => {
    const asked = watch.next();
    // It is left pending when the watcher goes, and then fails with the watcher's signal.
    asked.catch(() => {});
    return asked;
  };
  let told = new Map<string, number>();
  for (let next = ask(); ; ) {
    const heard = await Promise.race([next, pause(pollMs)]);
    if (heard?.done) return;
    if (heard) {
      yield heard.value;
      next = ask();
    }
    const listed = await currentDemand(store);
    const changed = [...listed.keys()].filter((namespace) => listed.get(namespace) !== told.get(namespace));
    told = listed;
    while (changed.length > 0) yield { namespaces: changed.splice(0, maxNamed) };
  }
}

/** It drops from the list those whose time is over. */
async function currentDemand(store: Store): Promise<Map<string, number>> {
  const { ranges } = await store.read(directory.namespace, {
    ranges: [{ index: directory.webhooks, limit: maxListed }],
  });
  const listed = ranges.flat();
  const over = listed.filter(({ score }) => score < store.now() - keptMs).slice(0, maxNamed);
  if (over.length > 0) {
    const removal = { op: "remove", index: directory.webhooks, members: over.map(({ member }) => member) } as const;
    await store.commit(directory.namespace, [{ guards: [], writes: [removal] }]);
  }
  return new Map(listed.map(({ member, score }) => [member, score]));
}
