// What is around a fixture's mesh, both when it is written and when it is opened. Released fixtures rely on all of
// it, so add to it and change nothing.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const adminToken = "the-admin-token-of-the-fixtures-which-guards-nothing";
/** It stands in the dumps for the mesh's name. */
export const meshName = "fixture_mesh";

/** The longest that anything can be kept, and so how long a fixture can be opened with all that it holds. */
const tenYears = String(3650 * 86_400_000);
const kept = ["HISTORY", "AUDIT", "IDEMPOTENCY", "BATCH", "BUDGET", "EVENT"];

export const settingsOf = (outside) => ({
  ...Object.fromEntries(kept.map((what) => [`REACH_${what}_RETENTION_MS`, tenYears])),
  REACH_ADMIN_TOKEN: adminToken,
  REACH_EMBEDDING_URL: `http://${outside.host}/v1`,
  REACH_EMBEDDING_MODEL: "lengths",
});

/** An embedding model, and a system that accepts bookings and keeps their callback URLs. */
export async function startOutside() {
  const callbacks = [];
  const server = createServer(async (request, response) => {
    const { input, notify } = await json(request);
    if (notify) callbacks.push(notify);
    const data = [input ?? []].flat().map((text, index) => ({ index, embedding: [1, text.length % 7, 2] }));
    response.writeHead(notify ? 202 : 200, { "content-type": "application/json" }).end(JSON.stringify({ data }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${server.address().port}`, callbacks, close: () => server.close().closeAllConnections() };
}

/** `phase` is "written" or "opened", so that an output tells which of the two made it. */
export function capabilitiesOf(phase, { PermanentError }) {
  const same = (input) => input;
  // A stack would name this machine's folders.
  const fail = () => Promise.reject(Object.assign(new Error("not this time"), { stack: "Error: not this time" }));
  return {
    echo: { description: "Says it back", input: { type: "object" }, examples: [{ word: "hi" }], handler: same },
    approved: same,
    paused: same,
    surging: same,
    phase: () => phase,
    cached: () => phase,
    broken: (input) => (phase === "written" ? fail() : input),
    refuse: () => Promise.reject(new PermanentError("no", { code: "NO", details: { phase } })),
    hang: () => (phase === "written" ? new Promise(() => {}) : phase),
    recurse: (depth, task) => task.call("recurse", depth + 1),
    chatter(_, task) {
      task.progress({ done: 0.5 });
      task.emit("你好");
      task.usage({ inputTokens: 3, outputTokens: 4, cost: 0.25 });
      return "said";
    },
    async durable({ sleepMs, ask, call }, task) {
      const step = await task.step("phase", () => phase);
      // Too long to be stored with its record.
      if (call) await task.step("long", () => "long ".repeat(220));
      if (sleepMs) await task.sleep(sleepMs);
      const answer = ask ? (await task.ask(ask, { schema: { type: "string" } })).value : null;
      return { step, answer, child: call ? await task.call(call, "child") : null };
    },
  };
}
