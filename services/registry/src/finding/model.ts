import type { Embedder } from "./embedder.ts";
import { decoys } from "./nearness.ts";
import { RequestVectors } from "./request-vectors.ts";
import type { StoredVectors } from "./stored-vectors.ts";
import { dot, unit, type Vector } from "./vectors.ts";

/** Its vector shows that the model answers, and whether it is the one that made the stored vectors. */
const sample = "Is this the same model as before?";
/** Hardware and batching move a vector less than this. */
const minSameness = 0.98;
/** No namespace has this name. */
const ownNamespace = "";

const isSame = (a: Vector, b: Vector): boolean =>
  a.length === b.length && (dot(a, b) >= minSameness || a.every((number, i) => number === b[i]));

/** A model that has answered. All its vectors can be compared with each other. */
export class Model {
  decoys: readonly Vector[] = [];
  readonly requests = new RequestVectors(async (text) => (await this.#embed([text]))[0] as Vector);
  readonly #embedder: Embedder;
  readonly #stored: StoredVectors;
  readonly #sample: Vector;

  private constructor(embedder: Embedder, stored: StoredVectors, sampleVector: Vector) {
    this.#embedder = embedder;
    this.#stored = stored;
    this.#sample = sampleVector;
  }

  /** Gives `earlier` if that is still the one. A folder or an endpoint can come to hold another under the same name. */
  static async check(embedder: Embedder, stored: StoredVectors, earlier: Model | undefined): Promise<Model> {
    const [now = new Float32Array()] = (await embedder.embed([sample])).map(unit);
    if (earlier && isSame(earlier.#sample, now)) return earlier;
    const before = (await stored.read(ownNamespace, [sample])).get(sample);
    if (before && !isSame(before, now)) await stored.clear();
    await stored.write(ownNamespace, new Map([[sample, now]]));
    const model = new Model(embedder, stored, now);
    model.decoys = [...(await model.vectorsOf(ownNamespace, decoys)).values()];
    return model;
  }

  /** Makes and stores those that are not stored yet. */
  async vectorsOf(namespace: string, texts: readonly string[]): Promise<Map<string, Vector>> {
    const vectors = await this.#stored.read(namespace, texts);
    const missing = [...new Set(texts)].filter((text) => !vectors.has(text));
    while (missing.length > 0) {
      const batch = missing.splice(0, this.#embedder.batchSize);
      const made = new Map((await this.#embed(batch)).map((vector, i) => [batch[i] as string, vector]));
      await this.#stored.write(namespace, made);
      for (const [text, vector] of made) vectors.set(text, vector);
    }
    return vectors;
  }

  async #embed(texts: readonly string[]): Promise<Vector[]> {
    const vectors = (await this.#embedder.embed(texts)).map(unit);
    if (vectors.every(({ length }) => length === this.#sample.length)) return vectors;
    throw new Error("the embedding model's vectors have changed in length, so all will be made again");
  }
}
