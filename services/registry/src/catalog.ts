import { hasReason, residentNamed } from "@agent-reach/protocol";
import { AgentCardSchema } from "@agent-reach/protocol/registry";
import type { Migration, Sql } from "@agent-reach/sql";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import type { Kysely } from "kysely";
import type { SealedCard } from "./card.ts";

/** One version of a capability, as one version of an agent last offered it. */
export interface OfferingRow {
  capability: string;
  version: string;
  card_id: string;
  last_seen_at_ms: number;
}

interface Tables {
  registry_cards: { namespace: string; id: string; card: Buffer };
  registry_offerings: OfferingRow & { namespace: string; agent: string; agent_version: string };
}

const migrations: Migration[] = [
  `create table registry_cards (
     namespace text not null,
     id text not null,
     card bytea not null,
     primary key (namespace, id)
   );
   create table registry_offerings (
     namespace text not null,
     capability text not null,
     version text not null,
     agent text not null,
     agent_version text not null,
     card_id text not null,
     last_seen_at_ms bigint not null,
     primary key (namespace, capability, version, agent, agent_version)
   );
   create index registry_offerings_by_card on registry_offerings (namespace, card_id)`,
];

/** Bounds one reply of the database, at a mebibyte a card. */
const cardsPerQuery = 64;

/** What lasts: every card, by its digest, and the capabilities that are known. */
export class Catalog {
  readonly #db: Kysely<Tables>;
  readonly #database: Sql;
  readonly #storing = new Map<string, Promise<void>>();

  private constructor(database: Sql, db: Kysely<Tables>) {
    this.#database = database;
    this.#db = db;
  }

  static async open(database: Sql): Promise<Catalog> {
    return new Catalog(database, await database.migrate<Tables>("registry", migrations));
  }

  /** For work that can be done without: undefined if the database is away, and at once if that is known. */
  async unlessAway<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.#database.ready() ? await work() : undefined;
    } catch (error) {
      if (hasReason(error, "UNAVAILABLE")) return undefined;
      throw error;
    }
  }

  /** Instances that bring the same card at the same time share one write. */
  remember(namespace: string, sealed: SealedCard, now: number): Promise<void> {
    const key = `${sealed.id} ${namespace}`;
    const storing =
      this.#storing.get(key) ?? this.#store(namespace, sealed, now).finally(() => this.#storing.delete(key));
    this.#storing.set(key, storing);
    return storing;
  }

  offerings(namespace: string): Promise<OfferingRow[]> {
    return this.#db
      .selectFrom("registry_offerings")
      .select(["capability", "version", "card_id", "last_seen_at_ms"])
      .where("namespace", "=", namespace)
      .execute();
  }

  async *cards(namespace: string, ids: string[]): AsyncGenerator<SealedCard> {
    for (let from = 0; from < ids.length; from += cardsPerQuery) {
      const rows = await this.#db
        .selectFrom("registry_cards")
        .select(["id", "card"])
        .where("namespace", "=", namespace)
        .where("id", "in", ids.slice(from, from + cardsPerQuery))
        .execute();
      for (const { id, card } of rows) yield { id, card: fromBinary(AgentCardSchema, card), bytes: card.length };
    }
  }

  async markSeen(namespace: string, cardId: string, at: number): Promise<void> {
    await this.#db
      .updateTable("registry_offerings")
      .set({ last_seen_at_ms: at })
      .where("namespace", "=", namespace)
      .where("card_id", "=", cardId)
      .where("last_seen_at_ms", "<", at)
      .execute();
  }

  /** Gives the versions that were known. An empty `version` means all of them. */
  async forget(namespace: string, capability: string, version: string): Promise<string[]> {
    const rows = await this.#db
      .deleteFrom("registry_offerings")
      .where("namespace", "=", namespace)
      .where("capability", "=", capability)
      .$if(version !== "", (query) => query.where("version", "=", version))
      .returning("version")
      .execute();
    return [...new Set(rows.map((row) => row.version))];
  }

  /** The card goes first, so that no offering lacks one. */
  async #store(namespace: string, { id, card }: SealedCard, now: number): Promise<void> {
    await this.#db
      .insertInto("registry_cards")
      .values({ namespace, id, card: Buffer.from(toBinary(AgentCardSchema, card)) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    // A workflow or an action is known for just as long as it is declared.
    if (card.capabilities.length === 0 || residentNamed(card.name)) return;
    const shared = { namespace, agent: card.name, agent_version: card.version, card_id: id, last_seen_at_ms: now };
    // Rows are locked in one order, or two cards of one agent could deadlock.
    const offered = card.capabilities.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    await this.#db
      .insertInto("registry_offerings")
      .values(offered.map(({ name, version }) => ({ ...shared, capability: name, version })))
      .onConflict((conflict) =>
        conflict
          .columns(["namespace", "capability", "version", "agent", "agent_version"])
          .doUpdateSet({ card_id: id, last_seen_at_ms: now }),
      )
      .execute();
  }
}
