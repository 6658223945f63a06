import type { Vector } from "./vectors.ts";

const maxRemembered = 256;
/** A caller that stops waiting takes no work from the model, so one that is slower than its callers would never catch up. */
const maxPending = 256;
/** What is read of a request, which keeps it within the context of a small model. */
const maxRequestLength = 1_000;

/** The vectors of the latest requests. Never stored. One that came too late for its caller is there for the next. */
export class RequestVectors {
  readonly #embed: (text: string) => Promise<Vector>;
  readonly #remembered = new Map<string, Promise<Vector>>();
  #pending = 0;

  constructor(embed: (text: string) => Promise<Vector>) {
    this.#embed = embed;
  }

  /** Undefined if the model has too many to do already. */
  of(namespace: string, request: string): Promise<Vector> | undefined {
    const text = request
      .trim()
      .slice(0, maxRequestLength)
      .replace(/\p{Cs}$/u, "");
    const key = JSON.stringify([namespace, text]);
    const vector = this.#remembered.get(key) ?? this.#make(key, text);
    if (!vector) return undefined;
    this.#remembered.delete(key);
    this.#remembered.set(key, vector);
    const [oldest = ""] = this.#remembered.keys();
    if (this.#remembered.size > maxRemembered) this.#remembered.delete(oldest);
    return vector;
  }

  #make(key: string, text: string): Promise<Vector> | undefined {
    if (this.#pending >= maxPending) return undefined;
    this.#pending++;
    const vector = this.#embed(text).finally(() => this.#pending--);
    vector.catch(() => this.#remembered.delete(key));
    return vector;
  }
}
