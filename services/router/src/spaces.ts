import { messageOf, type Principal } from "@agent-reach/protocol";
import { Loops } from "@agent-reach/service-kit";
import { checkFormat } from "./format.ts";
import { directory } from "./keys.ts";
import { type Envelope, envelopeFormat } from "./mail/post.ts";
import type { RouterOptions } from "./scope.ts";
import { Space } from "./space.ts";

const discoverMs = 1000;
const maxNamespaces = 100_000;

/** The namespaces that this replica works in: those of its clients, and every one that may have timers to fire. */
export class Spaces {
  readonly #options: RouterOptions;
  readonly #replica: string;
  readonly #loops: Loops;
  readonly #spaces = new Map<string, Space>();

  constructor(options: RouterOptions, replica: string) {
    this.#options = options;
    this.#replica = replica;
    this.#loops = new Loops(options.log);
    this.#loops.every("listing namespaces", discoverMs, async () => {
      const { ranges } = await options.store.read(directory.namespace, {
        ranges: [{ index: directory.index, limit: maxNamespaces }],
      });
      for (const { member } of ranges.flat()) this.of({ namespace: member });
    });
  }

  of({ namespace }: Pick<Principal, "namespace">): Space {
    let space = this.#spaces.get(namespace);
    if (!space) {
      const principal = { namespace, identity: "router" };
      space = new Space({
        ...this.#options,
        log: this.#options.log.child({ namespace }),
        replica: this.#replica,
        namespace,
        loops: this.#loops,
        principal,
        callOptions: { principal, timeoutMs: this.#options.limits.requestTimeoutMs },
      });
      this.#spaces.set(namespace, space);
    }
    return space;
  }

  /** Takes a message from this replica's inbox. */
  receive(body: string): void {
    try {
      const { v, from, namespace, letters } = JSON.parse(body) as Envelope;
      checkFormat(`a message from replica ${from}`, v, envelopeFormat);
      const space = from === this.#replica ? undefined : this.#spaces.get(namespace);
      if (space) for (const letter of letters) space.receive(letter);
    } catch (error) {
      this.#options.log.warn(`a message from another replica was dropped: ${messageOf(error)}`);
    }
  }

  stop(): Promise<void> {
    return this.#loops.stop();
  }
}
