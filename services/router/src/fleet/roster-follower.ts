import { LeaseService } from "@agent-reach/protocol/lease";
import type { Scope } from "../scope.ts";
import { type Card, compileCard } from "./card.ts";
import { Roster } from "./roster.ts";

const reconnectMs = 500;

/** Keeps the latest view of the registry, and the last one while the registry is away. */
export class RosterFollower {
  current = new Roster();
  /** Whether `current` came from the registry, and is not just empty for want of an answer. */
  loaded = false;
  readonly #scope: Scope;
  readonly #cards = new Map<string, Card>();
  #revision = "";
  #reading: Promise<unknown> = Promise.resolve();
  #next: Promise<Roster> | undefined;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  start(): void {
    const { loops, registry, principal } = this.#scope;
    loops.every("following the registry", reconnectMs, async () => {
      const options = { principal, signal: loops.signal };
      for await (const { revision } of registry.stream(LeaseService.method.watchRoster, {}, options)) {
        if (revision !== this.#revision) await this.refresh();
      }
    });
  }

  /** Gives a view no older than this call. Calls made during one read share the next. */
  refresh(): Promise<Roster> {
    if (!this.#next) {
      this.#next = this.#reading.then(() => {
        this.#next = undefined;
        return this.#read();
      });
      this.#reading = this.#next.catch(() => {});
    }
    return this.#next;
  }

  /** The current view, once there has been one. */
  async view(): Promise<Roster> {
    return this.loaded ? this.current : this.refresh();
  }

  async #read(): Promise<Roster> {
    for (let knownRevision = this.#revision; ; knownRevision = "") {
      const request = { knownRevision, knownCardIds: [...this.#cards.keys()] };
      const { revision, cards, members } = await this.#scope.registry.unary(
        LeaseService.method.getRoster,
        request,
        this.#scope.callOptions,
      );
      if (this.loaded && revision === knownRevision) return this.current;
      for (const { id, card } of cards) if (card && !this.#cards.has(id)) this.#cards.set(id, compileCard(card));
      // More cards than fit in one response come over several.
      if (cards.some(({ id }) => !this.#cards.has(id))) continue;

      const listed = new Set(cards.map(({ id }) => id));
      for (const id of this.#cards.keys()) if (!listed.has(id)) this.#cards.delete(id);
      this.current = new Roster(
        cards.map(({ id, lastSeenAtMs }) => ({ card: this.#cards.get(id) as Card, lastSeenAt: Number(lastSeenAtMs) })),
        members.flatMap(({ instanceId, routerId, cardId, draining }) => {
          const card = this.#cards.get(cardId);
          return card ? [{ instance: instanceId, router: routerId, card, draining }] : [];
        }),
      );
      this.#revision = revision;
      this.loaded = true;
      return this.current;
    }
  }
}
