import type { ModelEndpoint } from "@agent-reach/service-kit";
import { Agent, request } from "undici";
import type { Embedder } from "./embedder.ts";

const timeoutMs = 30_000;
const maxReplyBytes = 16 * 1024 * 1024;

const checkKey = "check REACH_EMBEDDING_API_KEY";
const advice: Record<number, string> = {
  401: checkKey,
  403: checkKey,
  404: 'check REACH_EMBEDDING_MODEL and REACH_EMBEDDING_URL, which usually ends in "/v1"',
  429: "its rate limit or its quota is used up",
};

/** An OpenAI-compatible endpoint. What it says with an error is never repeated: some quote the key, or the input. */
export class Endpoint implements Embedder {
  /** Some providers take no more. */
  readonly batchSize = 10;
  readonly #settings: ModelEndpoint;
  readonly #dispatcher = new Agent({ maxResponseSize: maxReplyBytes });

  constructor(settings: ModelEndpoint) {
    this.#settings = settings;
  }

  async embed(texts: readonly string[]): Promise<number[][]> {
    const { status, reply } = await this.#post(texts);
    if (status !== 200) {
      throw new Error(`the embedding endpoint answered HTTP ${status}; ${advice[status] ?? "see its log"}`);
    }
    const vectors = vectorsIn(reply);
    if (vectors?.length === texts.length) return vectors;
    throw new Error("the embedding endpoint's reply is not a vector for each text; check REACH_EMBEDDING_URL");
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #post(input: readonly string[]): Promise<{ status: number; reply: string }> {
    const { url, model, apiKey } = this.#settings;
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const { statusCode, body } = await request(url, {
        method: "POST",
        headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
        body: JSON.stringify({ model, input, encoding_format: "float" }),
        dispatcher: this.#dispatcher,
        signal,
      });
      return { status: statusCode, reply: await body.text() };
    } catch (error) {
      const cause = signal.aborted ? `${timeoutMs / 1000} s passed` : (error as NodeJS.ErrnoException).code;
      throw new Error(`the embedding endpoint did not answer (${cause}); check REACH_EMBEDDING_URL`);
    }
  }
}

function vectorsIn(reply: string): number[][] | undefined {
  try {
    const { data } = JSON.parse(reply) as { data: { index?: number; embedding: number[] }[] };
    const vectors = data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
    return vectors.every((vector) => vector.length > 0 && vector.every(Number.isFinite)) ? vectors : undefined;
  } catch {
    return undefined;
  }
}
