import { policiesOf } from "@agent-reach/config/in-force";
import { noPolicies, type Policies } from "@agent-reach/config/policies";
import { ConfigService } from "@agent-reach/protocol/config";
import { LeaseService, type RosterConfig } from "@agent-reach/protocol/lease";
import { sharedRun } from "@agent-reach/service-kit";
import type { Scope } from "../scope.ts";
import { type Card, compileCard } from "./card.ts";
import { ConfigMark } from "./config-mark.ts";
import { Roster } from "./roster.ts";

const reconnectMs = 500;
const unconfigured = { id: "", json: "", policies: noPolicies };

/**
 * Keeps the latest view of the registry, and the last one while the registry is away. Policies come in the same
 * answer as the cards, so no view has a capability without its policy.
 */
export class RosterFollower {
  current = new Roster();
  /** Whether `current` came from the registry, and is not just empty for want of an answer. */
  loaded = false;
  /** The version of the configuration that `current` has. */
  configVersion = 0;
  /** The latest configuration that was read, as the registry stores it and as it is meant. */
  config: { id: string; json: string; policies: Policies } = unconfigured;
  /** Called once `current` has other policies than before. */
  onPoliciesChanged: () => void = () => {};
  readonly mark: ConfigMark;
  readonly #scope: Scope;
  readonly #cards = new Map<string, Card>();
  #revision = "";
  /** Gives a view no older than this call. */
  readonly refresh = sharedRun(() => this.#read());

  constructor(scope: Scope) {
    this.#scope = scope;
    this.mark = new ConfigMark(scope, this);
  }

  start(): void {
    const { loops, registry, principal } = this.#scope;
    loops.every("following the registry", reconnectMs, async () => {
      const options = { principal, signal: loops.signal };
      try {
        for await (const { revision } of registry.stream(LeaseService.method.watchRoster, {}, options)) {
          if (revision !== this.#revision) await this.refresh();
        }
      } finally {
        // The next registry may have started on a database that was restored, of which no revision tells.
        this.#revision = "";
      }
    });
  }

  async storedVersion(): Promise<number> {
    const { registry, callOptions } = this.#scope;
    const { versions } = await registry.unary(ConfigService.method.listConfigVersions, { limit: 1 }, callOptions);
    return versions[0]?.version ?? 0;
  }

  /** The current view, once there has been one. */
  async view(): Promise<Roster> {
    return this.loaded ? this.current : this.refresh();
  }

  /** As `refresh`, for what can make do with the last view: false if the registry did not answer. */
  async tryRefresh(): Promise<boolean> {
    try {
      await this.refresh();
      return true;
    } catch (error) {
      if (!this.loaded) throw error;
      return false;
    }
  }

  async #read(): Promise<Roster> {
    for (let knownRevision = this.#revision; ; knownRevision = "") {
      const request = { knownRevision, knownCardIds: [...this.#cards.keys()], knownConfigId: this.config.id };
      const { revision, cards, members, config } = await this.#scope.registry.unary(
        LeaseService.method.getRoster,
        request,
        this.#scope.callOptions,
      );
      if (this.loaded && revision === knownRevision) return this.current;
      this.#learn(config);
      for (const { id, card } of cards) if (card && !this.#cards.has(id)) this.#cards.set(id, compileCard(card));
      // More cards than fit in one response come over several.
      if (cards.some(({ id }) => !this.#cards.has(id))) continue;

      const listed = new Set(cards.map(({ id }) => id));
      for (const id of this.#cards.keys()) if (!listed.has(id)) this.#cards.delete(id);
      const earlier = this.current;
      this.current = new Roster(
        cards.map(({ id, lastSeenAtMs }) => ({ card: this.#cards.get(id) as Card, lastSeenAt: Number(lastSeenAtMs) })),
        members.flatMap(({ instanceId, routerId, cardId, draining }) => {
          const card = this.#cards.get(cardId);
          return card ? [{ instance: instanceId, router: routerId, card, draining }] : [];
        }),
        this.config.policies,
      );
      this.#revision = revision;
      this.configVersion = config?.version ?? 0;
      this.loaded = true;
      if (this.current.policies !== earlier.policies) this.onPoliciesChanged();
      return this.current;
    }
  }

  #learn(config: RosterConfig | undefined): void {
    if (!config) this.config = unconfigured;
    else if (config.id !== this.config.id)
      this.config = { id: config.id, json: config.json, policies: policiesOf(config.json) };
  }
}
