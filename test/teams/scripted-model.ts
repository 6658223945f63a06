// An OpenAI-compatible endpoint on loopback that says what each test has lined up for its request.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";

/** A plan, a model's very words, or a function that writes the whole response. */
type Line = object | string | ((response: ServerResponse, request: IncomingMessage) => unknown);

export const tokensPerReply = { inputTokens: 100, outputTokens: 20 };

export const answering =
  (status: number, body: unknown, headers = {}) =>
  (response: ServerResponse) =>
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));

export const saying = (content: unknown, more = {}) =>
  answering(200, {
    choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }],
    usage: { prompt_tokens: tokensPerReply.inputTokens, completion_tokens: tokensPerReply.outputTokens },
    ...more,
  });

export async function startScriptedModel() {
  const scripts = new Map<string, { lines: Line[]; asked: object[] }>();
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const script = scripts.get(body.messages[1].content.split("\nRequest:\n").at(-1));
    script?.asked.push({ ...body, path: request.url, authorization: request.headers.authorization });
    const line = script?.lines.shift() ?? answering(418, { error: { message: "the script has run out" } });
    const respond = typeof line === "function" ? line : saying(typeof line === "string" ? line : JSON.stringify(line));
    respond(response, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    /** Gives the list to which the requests for this text are added. */
    script(text: string, ...lines: Line[]) {
      scripts.set(text, { lines, asked: [] });
      return scripts.get(text).asked;
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}
