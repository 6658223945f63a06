import { createHash } from "node:crypto";
import type { Migration, Sql } from "@agent-reach/sql";
import type { Kysely } from "kysely";
import type { Vector } from "./vectors.ts";

interface Tables {
  registry_vectors: { model: string; namespace: string; text_digest: string; vector: Buffer };
}

// A vector is little-endian 32-bit floats.
const migrations: Migration[] = [
  `create table registry_vectors (
     model text not null,
     namespace text not null,
     text_digest text not null,
     vector bytea not null,
     primary key (model, namespace, text_digest)
   )`,
];

const digestOf = (text: string): string => createHash("sha256").update(text).digest().toString("base64url", 0, 16);

/** One model's vectors, by their texts. No namespace shares another's, or it could time what that one holds. */
export class StoredVectors {
  readonly #db: Kysely<Tables>;
  readonly #model: string;

  private constructor(db: Kysely<Tables>, model: string) {
    this.#db = db;
    this.#model = model;
  }

  static async open(database: Sql, model: string): Promise<StoredVectors> {
    return new StoredVectors(await database.migrate<Tables>("registry-vectors", migrations), model);
  }

  async read(namespace: string, texts: readonly string[]): Promise<Map<string, Vector>> {
    const byDigest = new Map(texts.map((text) => [digestOf(text), text]));
    const rows = await this.#db
      .selectFrom("registry_vectors")
      .select(["text_digest", "vector"])
      .where("model", "=", this.#model)
      .where("namespace", "=", namespace)
      .where("text_digest", "in", [...byDigest.keys()])
      .execute();
    return new Map(
      rows.map((row) => [byDigest.get(row.text_digest) as string, new Float32Array(new Uint8Array(row.vector).buffer)]),
    );
  }

  async write(namespace: string, vectors: ReadonlyMap<string, Vector>): Promise<void> {
    const rows = [...vectors].map(([text, { buffer, byteOffset, byteLength }]) => ({
      model: this.#model,
      namespace,
      text_digest: digestOf(text),
      vector: Buffer.from(buffer, byteOffset, byteLength),
    }));
    // Rows are locked in one order, or two replicas could deadlock.
    rows.sort((a, b) => (a.text_digest < b.text_digest ? -1 : 1));
    await this.#db
      .insertInto("registry_vectors")
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  async clear(): Promise<void> {
    await this.#db.deleteFrom("registry_vectors").where("model", "=", this.#model).execute();
  }
}
