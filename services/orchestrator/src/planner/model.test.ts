import { once } from "node:events";
import { createServer } from "node:http";
import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { complete } from "./model.ts";
import { readModelSettings } from "./settings.ts";

const key = "sk-a-secret-key";
const env = { REACH_PLANNER_URL: "http://model.test/v1", REACH_PLANNER_MODEL: "m", REACH_PLANNER_API_KEY: key };

async function askOf(respond, more = {}, query = "") {
  const server = createServer((_, response) => respond(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const settings = readModelSettings({
    ...env,
    REACH_PLANNER_URL: `http://127.0.0.1:${server.address().port}${query}`,
    ...more,
  });
  const question = { messages: [{ role: "user", content: "12345678" }], schema: {}, maxTokens: 9 };
  return complete(settings, question, new AbortController().signal).catch((error) => error);
}

const answering =
  (status, body, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));

test.each([
  [
    401,
    { error: { message: "the key sk-a-sec*** is wrong" } },
    {},
    "PermanentError",
    /401; check REACH_PLANNER_API_KEY$/,
  ],
  [404, { error: `no model for ${key}` }, {}, "PermanentError", /404: no model for \[key\]; check/],
  [400, { error: { message: "too long" } }, {}, "PermanentError", /400: too long/],
  [307, "", { location: "/elsewhere" }, "PermanentError", /307; check REACH_PLANNER_URL/],
  [429, { error: { code: "insufficient_quota" } }, {}, "PermanentError", /429$/],
  [429, "", { "retry-after": "3600" }, "PermanentError", /a wait of 3600 s/],
  [429, "", { "retry-after": "soon" }, "RetryAfterError", /429$/],
  [502, `<html>${key}</html>`, {}, "ReachError", /502$/],
  [200, "<html>Sign in</html>", {}, "PermanentError", /no chat completion; check REACH_PLANNER_URL/],
  [200, { error: { message: "busy" } }, {}, "ReachError", /no chat completion: busy/],
])("an answer of %i with %j is told apart, and gives no key away", async (status, body, headers, name, message) => {
  const error = await askOf(answering(status, body, headers));
  expect(error).toMatchObject({ name, message: expect.stringMatching(message) });
  expect(inspect(error)).not.toContain("sk-a");
});

test("a secret in the URL's query is blotted out, as sent and as decoded, and a version is not", async () => {
  const echo = answering(404, { error: "no route for ?code=top%2Fsecret (top/secret) in 2024-10-21" });
  const { message } = await askOf(echo, {}, "?api-version=2024-10-21&code=top%2Fsecret");
  expect(message).toContain("?code=[key] ([key]) in 2024-10-21");
});

test("an answer that stalls is given up, to be asked for again", async () => {
  const error = await askOf((response) => response.write("{"), { REACH_PLANNER_TIMEOUT_MS: "20" });
  expect(error).toMatchObject({ retryable: true, message: expect.stringContaining("no answer in 20 ms") });
});

test("tokens that the endpoint does not count are estimated", async () => {
  const choices = [{ message: { content: [{ type: "text", text: "12345" }] }, finish_reason: "length" }];
  expect(await askOf(answering(200, { choices, usage: { prompt_tokens: -1 } }))).toEqual({
    text: "12345",
    cutOff: true,
    usage: { inputTokens: 2, outputTokens: 2 },
  });
});

test("a URL may be given as people copy it", () => {
  for (const given of ["/v1", "/v1/", "/v1/chat/completions"]) {
    const { url } = readModelSettings({ ...env, REACH_PLANNER_URL: ` https://model.test${given}?api-version=1\n` });
    expect(url.href).toBe("https://model.test/v1/chat/completions?api-version=1");
  }
  expect(readModelSettings({ REACH_PLANNER_URL: "", REACH_PLANNER_MODEL: " " })).toBeUndefined();
});

test.each([
  ["URL", ""],
  ["URL", `localhost:8080/${key}`],
  ["URL", `https://me:${key}@model.test`],
  ["MODEL", ""],
  ["API_KEY", `Bearer ${key}`],
  ["TIMEOUT_MS", "30s"],
  ["MAX_TOKENS", "0"],
])("a REACH_PLANNER_%s of %j is refused by name, with no secret", (name, value) => {
  const read = () => readModelSettings({ ...env, [`REACH_PLANNER_${name}`]: value });
  expect(read).toThrow(`REACH_PLANNER_${name}`);
  expect(read).not.toThrow(key);
});
