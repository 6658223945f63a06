import {
  checkName,
  checkRights,
  demandAll,
  demandIn,
  mayIn,
  type Principal,
  quote,
  ReachError,
  rightsOf,
} from "@agent-reach/protocol";
import type { CreateTokenRequest, ListTokensRequest, RotateTokenRequest } from "@agent-reach/protocol/token";
import type { Sql } from "@agent-reach/sql";
import type { Kysely } from "kysely";
import { checkedDuration, checkedNewToken, checkIdentity, checkTokenId } from "./checks.ts";
import { migrations, type Tables, type TokenRow } from "./tables.ts";

type Issued = Pick<TokenRow, "id" | "sha256" | "identity" | "rights" | "note" | "lifetime_ms">;

/** Of tokens with the greatest rights, this many fit in a message. */
export const maxPage = 500;

/** Every namespace's tokens, as hashes. One that has ended stays, since the audit log names it. */
export class Tokens {
  readonly #db: Kysely<Tables>;
  readonly now: () => number;

  private constructor(db: Kysely<Tables>, now: () => number) {
    this.#db = db;
    this.now = now;
  }

  static async open(database: Sql, now: () => number): Promise<Tokens> {
    return new Tokens(await database.migrate<Tables>("tokens", migrations), now);
  }

  async create(
    { token, identity, rights: given, expiresInMs, note }: CreateTokenRequest,
    by: Principal,
  ): Promise<TokenRow> {
    checkIdentity(identity);
    if (note) checkName("the note", note);
    const rights = rightsOf(given);
    checkRights(rights);
    demandIn(by, "admin", "tokens", identity);
    demandAll(by, rights);
    const lifetime_ms = checkedDuration("the lifetime", expiresInMs) || null;
    const issued = { ...checkedNewToken(token), identity, rights: JSON.stringify(rights), note, lifetime_ms };
    return this.#insert(this.#db, issued, by);
  }

  /** A page may be empty and yet have a `next`. */
  async list(
    { identity, includeEnded, pageToken }: ListTokensRequest,
    by: Principal,
  ): Promise<{ rows: TokenRow[]; next: string }> {
    let query = this.#db.selectFrom("registry_tokens").selectAll().where("namespace", "=", by.namespace);
    if (identity) {
      checkName("the identity", identity);
      query = query.where("identity", "=", identity);
    }
    if (!includeEnded) {
      query = query
        .where("revoked_at_ms", "is", null)
        .where((row) => row("expires_at_ms", "is", null).or("expires_at_ms", ">", this.now()));
    }
    if (pageToken) {
      const last = await this.#find(this.#db, pageToken, by);
      query = query.where((row) => row(row.refTuple("identity", "id"), ">", row.tuple(last.identity, last.id)));
    }
    const rows = await query.orderBy("identity").orderBy("id").limit(maxPage).execute();
    return {
      rows: rows.filter((row) => mayIn(by, "admin", "tokens", row.identity)),
      next: rows[maxPage - 1]?.id ?? "",
    };
  }

  revoke(id: string, by: Principal): Promise<TokenRow> {
    return this.#change(id, by, async (db, row) => {
      if (row.revoked_at_ms !== null) return row;
      const change = { revoked_at_ms: this.now() };
      await db.updateTable("registry_tokens").set(change).where("id", "=", id).execute();
      return { ...row, ...change };
    });
  }

  async rotate({ id, successor, graceMs }: RotateTokenRequest, by: Principal): Promise<TokenRow> {
    const fresh = checkedNewToken(successor);
    const until = this.now() + checkedDuration("the grace", graceMs);
    return this.#change(id, by, async (db, row) => {
      demandAll(by, JSON.parse(row.rights));
      if (row.revoked_at_ms !== null) {
        throw new ReachError("VERSION_CONFLICT", `the token ${id} was revoked; make another with "reach token create"`);
      }
      if (row.replaced_by !== null && row.replaced_by !== fresh.id) {
        throw new ReachError("VERSION_CONFLICT", `the token ${id} was replaced by ${row.replaced_by}; rotate that one`);
      }
      const change = { replaced_by: fresh.id, expires_at_ms: Math.min(row.expires_at_ms ?? until, until) };
      await db.updateTable("registry_tokens").set(change).where("id", "=", id).execute();
      const { identity, rights, note, lifetime_ms } = row;
      return this.#insert(db, { ...fresh, identity, rights, note, lifetime_ms }, by);
    });
  }

  async lookUp(ids: string[]): Promise<TokenRow[]> {
    return ids.length === 0 ? [] : this.#db.selectFrom("registry_tokens").selectAll().where("id", "in", ids).execute();
  }

  #change(
    id: string,
    by: Principal,
    change: (db: Kysely<Tables>, row: TokenRow) => Promise<TokenRow>,
  ): Promise<TokenRow> {
    return this.#db.transaction().execute(async (db) => {
      const row = await this.#find(db, id, by);
      demandIn(by, "admin", "tokens", row.identity);
      return change(db, row);
    });
  }

  async #find(db: Kysely<Tables>, id: string, { namespace }: Principal): Promise<TokenRow> {
    checkTokenId(id);
    const own = db.selectFrom("registry_tokens").selectAll().where("namespace", "=", namespace);
    const row = await own.where("id", "=", id).forUpdate().executeTakeFirst();
    if (row) return row;
    const advice = 'see "reach token list", and give --namespace for a token of another';
    throw new ReachError("NOT_FOUND", `the namespace ${quote(namespace)} has no token ${id}; ${advice}`);
  }

  async #insert(db: Kysely<Tables>, issued: Issued, by: Principal): Promise<TokenRow> {
    const now = this.now();
    const row = {
      ...issued,
      namespace: by.namespace,
      created_by: by.identity,
      created_at_ms: now,
      expires_at_ms: issued.lifetime_ms === null ? null : now + issued.lifetime_ms,
    };
    await db
      .insertInto("registry_tokens")
      .values(row)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const stored = await db
      .selectFrom("registry_tokens")
      .selectAll()
      .where("id", "=", row.id)
      .executeTakeFirstOrThrow();
    if (stored.namespace === by.namespace && stored.sha256.equals(issued.sha256)) return stored;
    throw new ReachError("IDEMPOTENCY_CONFLICT", `the id ${row.id} is another token's; make each id at random`);
  }
}
