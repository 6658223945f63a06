// An OpenAI-compatible embedding endpoint on loopback, whose "model" knows a few subjects.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const subjects = [/parcel|package|shipment|快递/i, /refund|money|reimburse/i, /weather|rain|umbrella/i];
const noiseDimensions = 256;

/** As with some real models, all vectors share a direction: unrelated texts have a cosine of about 0.7. */
function vectorOf(text: string, edition: number): number[] {
  const bytes = createHash("shake256", { outputLength: noiseDimensions }).update(`${edition} ${text}`).digest();
  const noise = [...bytes].map((byte) => (byte < 128 ? -1 : 1) / Math.sqrt(noiseDimensions));
  const vector = [1.5, ...subjects.map((subject) => (subject.test(text) ? 1.5 : 0)), ...noise];
  return edition === 1 ? vector : vector.reverse();
}

export async function startEmbeddingEndpoint() {
  const endpoint = {
    url: "",
    /** Every text that it has answered for. */
    texts: [] as string[],
    requests: [] as { path?: string; authorization?: string; model: string }[],
    /** Another number is another model under the same name. */
    edition: 1,
    /** May wait, and may give a reply in place of the vectors. */
    intercept: undefined as ((texts: string[]) => unknown) | undefined,
    close: () => once(server.close().closeAllConnections() ?? server, "close"),
  };
  const server = createServer(async (request, response) => {
    const { model, input } = await json(request);
    endpoint.requests.push({ path: request.url, authorization: request.headers.authorization, model });
    const reply = await endpoint.intercept?.(input);
    if (reply) return response.writeHead(reply.status, reply.headers).end(reply.body);
    endpoint.texts.push(...input);
    const data = input.map((text, index) => ({ index, embedding: vectorOf(text, endpoint.edition) }));
    response.end(JSON.stringify({ data: data.reverse() }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  endpoint.url = `http://127.0.0.1:${server.address().port}/v1`;
  return endpoint;
}
