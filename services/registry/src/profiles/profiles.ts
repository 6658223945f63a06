import { type Limits, ReachError } from "@agent-reach/protocol";
import type { Performer } from "@agent-reach/protocol/profile";
import type { Sql } from "@agent-reach/sql";
import { type Kysely, sql } from "kysely";
import { decodeProfile, encodeProfile, faded, newProfile, type Profile } from "./profile.ts";
import { migrations, type ProfileRow, type Tables } from "./tables.ts";

export interface Update {
  performer: Performer;
  change(profile: Profile): Profile;
}

export interface StoredProfile extends Pick<ProfileRow, "id" | "capability" | "agent"> {
  agentVersion: string;
  /** Faded to the present. */
  profile: Profile;
  updatedAt: number;
}

export interface Selection {
  agent?: string | undefined;
  capabilities?: readonly string[] | undefined;
  since?: number | undefined;
}

/** By then even a full window of evidence says nothing. */
const halfLivesKept = 14;
const removalPage = 10_000;

const idOf = ({ capability, agent, agentVersion }: Performer): string => [capability, agent, agentVersion].join("\n");

/** The profiles in the database. */
export class Profiles {
  readonly #db: Kysely<Tables>;
  readonly #now: () => number;
  readonly #limits: Limits;

  private constructor(db: Kysely<Tables>, now: () => number, limits: Limits) {
    this.#db = db;
    this.#now = now;
    this.#limits = limits;
  }

  static async open(database: Sql, now: () => number, limits: Limits): Promise<Profiles> {
    return new Profiles(await database.migrate<Tables>("registry-profiles", migrations), now, limits);
  }

  update(namespace: string, updates: readonly Update[]): Promise<void> {
    return this.#db.transaction().execute((db) => this.#apply(db, namespace, updates));
  }

  /** Makes the update unless the task has its score already. Gives whether it did. */
  rate(namespace: string, taskId: string, score: number, update: Update): Promise<boolean> {
    return this.#db.transaction().execute(async (db) => {
      const added = await db
        .insertInto("registry_ratings")
        .values({ namespace, task_id: taskId, score, at_ms: this.#now() })
        .onConflict((conflict) => conflict.doNothing())
        .returning("score")
        .executeTakeFirst();
      if (added) {
        await this.#apply(db, namespace, [update]);
        return true;
      }
      const earlier = await db
        .selectFrom("registry_ratings")
        .select("score")
        .where("namespace", "=", namespace)
        .where("task_id", "=", taskId)
        .executeTakeFirstOrThrow();
      if (earlier.score === score) return false;
      const message = `task ${taskId} has the score ${earlier.score} already, and a task is scored once`;
      throw new ReachError("IDEMPOTENCY_CONFLICT", message, { taskId });
    });
  }

  async list(namespace: string, { agent, capabilities, since }: Selection): Promise<StoredProfile[]> {
    const rows = await this.#db
      .selectFrom("registry_profiles")
      .selectAll()
      .where("namespace", "=", namespace)
      .$if(agent !== undefined, (query) => query.where("agent", "=", agent as string))
      .$if(capabilities !== undefined, (query) => query.where(sql<boolean>`capability = any(${capabilities})`))
      .$if(since !== undefined, (query) => query.where("updated_at_ms", ">=", since as number))
      .execute();
    return rows.map(({ id, capability, agent, agent_version, profile, updated_at_ms }) => ({
      id,
      capability,
      agent,
      agentVersion: agent_version,
      profile: faded(decodeProfile(profile), this.#now(), this.#limits.profileHalfLifeMs),
      updatedAt: updated_at_ms,
    }));
  }

  async removeOld(): Promise<void> {
    const { profileHalfLifeMs, historyRetentionMs } = this.#limits;
    // A probe's result may outlast a short half-life.
    const idleSince = this.#now() - Math.max(halfLivesKept * profileHalfLifeMs, historyRetentionMs);
    await this.#db.deleteFrom("registry_profiles").where("updated_at_ms", "<", idleSince).execute();
    // Its task has left history by then, and cannot be scored again.
    const old = sql`select ctid from registry_ratings where at_ms < ${this.#now() - historyRetentionMs} limit ${removalPage}`;
    for (let more = true; more; ) {
      const removal = this.#db.deleteFrom("registry_ratings").where(sql<boolean>`ctid = any(array(${old}))`);
      more = (await removal.returning("at_ms").execute()).length === removalPage;
    }
  }

  /** A namespace's writers take turns: rows that do not exist yet could not be locked. */
  async #apply(db: Kysely<Tables>, namespace: string, updates: readonly Update[]): Promise<void> {
    await sql`select pg_advisory_xact_lock(hashtext(current_schema() || ' profiles'), hashtext(${namespace}))`.execute(
      db,
    );
    const stored = await db
      .selectFrom("registry_profiles")
      .select(["id", "profile"])
      .where("namespace", "=", namespace)
      .where(sql<boolean>`id = any(${updates.map(({ performer }) => idOf(performer))})`)
      .execute();
    const now = this.#now();
    const { profileHalfLifeMs } = this.#limits;
    const profiles = new Map(
      stored.map(({ id, profile }) => [id, faded(decodeProfile(profile), now, profileHalfLifeMs)]),
    );
    const rows = new Map<string, ProfileRow>();
    for (const { performer, change } of updates) {
      const id = idOf(performer);
      const profile = change(profiles.get(id) ?? newProfile(now));
      const { capability, agent, agentVersion: agent_version } = performer;
      profiles.set(id, profile);
      rows.set(id, {
        namespace,
        id,
        capability,
        agent,
        agent_version,
        profile: encodeProfile(profile),
        updated_at_ms: now,
      });
    }
    await db
      .insertInto("registry_profiles")
      .values([...rows.values()])
      .onConflict((conflict) =>
        conflict
          .columns(["namespace", "id"])
          .doUpdateSet({ profile: (row) => row.ref("excluded.profile"), updated_at_ms: now }),
      )
      .execute();
  }
}
