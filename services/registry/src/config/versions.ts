import { createHash } from "node:crypto";
import { type Change, type Document, decodeConfig, encodeConfig } from "@agent-reach/config";
import { ReachError, type Resident } from "@agent-reach/protocol";
import type { Migration, Sql } from "@agent-reach/sql";
import { type Kysely, sql } from "kysely";

export interface Snapshot {
  version: number;
  documents: Document[];
}

/** The latest documents as routers are sent them. */
export interface SealedConfig {
  id: string;
  json: string;
  version: number;
}

/** How a version came about. */
export interface Origin {
  version: number;
  createdAt: number;
  author: string;
  restoredVersion: number | undefined;
  changes: Pick<Change, "kind" | "name" | "action">[];
}

/** What tells a repeated call from a new one. */
export interface Request {
  id: string;
  digest: string;
}

interface Tables {
  config_versions: {
    namespace: string;
    version: number;
    created_at_ms: number;
    author: string;
    restored_version: number | null;
    request_id: string;
    request_digest: string;
    /** JSON. */
    changes: string;
    /** JSON that states its format. */
    documents: string;
    digest: string;
    /** Whether routers have been told. */
    announced: boolean;
    has_workflows: boolean;
    has_actions: boolean;
  };
}

const migrations: Migration[] = [
  `create table config_versions (
     namespace text not null,
     version bigint not null,
     created_at_ms bigint not null,
     author text not null,
     restored_version bigint,
     request_id text not null,
     request_digest text not null,
     changes text not null,
     documents text not null,
     digest text not null,
     announced boolean not null,
     primary key (namespace, version),
     unique (namespace, request_id)
   );
   create index config_versions_unannounced on config_versions (namespace, version) where not announced`,
  `alter table config_versions add column has_workflows boolean not null default false;
   create index config_versions_with_workflows on config_versions (namespace) where has_workflows`,
  `alter table config_versions add column has_actions boolean not null default false;
   create index config_versions_with_actions on config_versions (namespace) where has_actions`,
];

const flagOf = { Workflow: "has_workflows", Action: "has_actions" } as const;

const maxListedBytes = 1024 * 1024;

export const digestOf = (text: string): string => createHash("sha256").update(text).digest("base64url");

/** Every version of each namespace's configuration. Each is one row, so it is stored whole or not at all. */
export class Versions {
  readonly #db: Kysely<Tables>;

  private constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  static async open(database: Sql): Promise<Versions> {
    return new Versions(await database.migrate<Tables>("config", migrations));
  }

  async latest(namespace: string): Promise<Snapshot> {
    const row = await this.#newestFirst(namespace).select(["version", "documents"]).limit(1).executeTakeFirst();
    return { version: row?.version ?? 0, documents: row ? decodeConfig(row.documents) : [] };
  }

  async at(namespace: string, version: number): Promise<Snapshot> {
    if (version === 0) return { version, documents: [] };
    const row = await this.#newestFirst(namespace)
      .select("documents")
      .where("version", "=", version)
      .executeTakeFirst();
    if (row) return { version, documents: decodeConfig(row.documents) };
    throw new ReachError("NOT_FOUND", `the configuration has no version ${version}; see "reach config history"`);
  }

  /** Fetches the documents only if they are not those of `known`. */
  async sealed(namespace: string, known: SealedConfig | undefined): Promise<SealedConfig | undefined> {
    const json = sql<string | null>`case when digest <> ${known?.id ?? ""} then documents end`.as("json");
    const row = await this.#newestFirst(namespace).select(["version", "digest", json]).limit(1).executeTakeFirst();
    return row && { id: row.digest, json: row.json ?? (known as SealedConfig).json, version: row.version };
  }

  /** The version that a call with this id made, if one did. */
  madeBy(namespace: string, requestId: string): Promise<{ version: number; digest: string } | undefined> {
    return this.#newestFirst(namespace)
      .select(["version", "request_digest as digest"])
      .where("request_id", "=", requestId)
      .executeTakeFirst();
  }

  /** False if another call has taken the version's number, or has the request's id. */
  async add(namespace: string, origin: Origin, request: Request, documents: readonly Document[]): Promise<boolean> {
    const json = encodeConfig(documents);
    const added = await this.#db
      .insertInto("config_versions")
      .values({
        namespace,
        version: origin.version,
        created_at_ms: origin.createdAt,
        author: origin.author,
        restored_version: origin.restoredVersion ?? null,
        request_id: request.id,
        request_digest: request.digest,
        changes: JSON.stringify(origin.changes.map(({ kind, name, action }) => ({ kind, name, action }))),
        documents: json,
        digest: digestOf(json),
        announced: false,
        has_workflows: documents.some(({ kind }) => kind === "Workflow"),
        has_actions: documents.some(({ kind }) => kind === "Action"),
      })
      .onConflict((conflict) => conflict.doNothing())
      .returning("version")
      .execute();
    return added.length > 0;
  }

  /** Newest first, and no more than fit in a response. */
  async list(namespace: string, before: number | undefined, limit: number): Promise<Origin[]> {
    const bytesAhead = sql<number>`sum(octet_length(changes)) over (order by version desc) - octet_length(changes)`;
    const page = this.#newestFirst(namespace)
      .select(["version", "created_at_ms", "author", "restored_version", "changes", bytesAhead.as("bytes_ahead")])
      .$if(before !== undefined, (query) => query.where("version", "<", before as number))
      .limit(limit);
    const rows = await this.#db
      .selectFrom(page.as("page"))
      .selectAll()
      .where("bytes_ahead", "<", maxListedBytes)
      .orderBy("version", "desc")
      .execute();
    return rows.map((row) => ({
      version: row.version,
      createdAt: row.created_at_ms,
      author: row.author,
      restoredVersion: row.restored_version ?? undefined,
      changes: JSON.parse(row.changes),
    }));
  }

  /** The latest version of each namespace that has ever had a document of the kind, since its tasks may outlast it. */
  async ofNamespacesWith(kind: Resident["kind"]): Promise<Map<string, number>> {
    const rows = await this.#db
      .selectFrom("config_versions")
      .select(({ fn }) => ["namespace", fn.max("version").as("version")])
      .where(
        "namespace",
        "in",
        this.#db.selectFrom("config_versions").select("namespace").where(sql.ref<boolean>(flagOf[kind])),
      )
      .groupBy("namespace")
      .execute();
    return new Map(rows.map(({ namespace, version }) => [namespace, version]));
  }

  /** Those of the namespaces whose given configuration is not in the database. */
  async lacking(held: ReadonlyMap<string, SealedConfig>): Promise<string[]> {
    const wanted = JSON.stringify([...held].map(([namespace, { version, id }]) => ({ namespace, version, id })));
    const { rows } = await sql<{ namespace: string }>`
      select namespace from json_to_recordset(${wanted}::json) held (namespace text, version bigint, id text)
      where id is distinct from (
        select digest from config_versions where namespace = held.namespace and version = held.version
      )`.execute(this.#db);
    return rows.map(({ namespace }) => namespace);
  }

  unannounced(): Promise<{ namespace: string; version: number }[]> {
    return this.#db
      .selectFrom("config_versions")
      .select(["namespace", "version"])
      .where(sql<boolean>`not announced`)
      .execute();
  }

  async markAnnounced(namespace: string, upTo: number): Promise<void> {
    await this.#db
      .updateTable("config_versions")
      .set({ announced: true })
      .where("namespace", "=", namespace)
      .where("version", "<=", upTo)
      .where(sql<boolean>`not announced`)
      .execute();
  }

  #newestFirst(namespace: string) {
    return this.#db.selectFrom("config_versions").where("namespace", "=", namespace).orderBy("version", "desc");
  }
}
