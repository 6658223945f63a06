// A company's order service: slow, rate-limited, and apt to drop a reply after it has done the work. It knows nothing of
// the mesh, and keeps its own record of what reached it.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";

export const limitPerSecond = 200;
const dropEvery = 15;

export async function startOrderService() {
  const seen = { requests: 0, busiestSecond: 0, throttled: 0, dropped: 0, repeats: 0, orders: [] };
  const lastSecond = [];
  const replies = new Map();

  function admit() {
    const now = performance.now();
    while (lastSecond[0] <= now - 1000) lastSecond.shift();
    lastSecond.push(now);
    seen.requests++;
    seen.busiestSecond = Math.max(seen.busiestSecond, lastSecond.length);
    return lastSecond.length <= limitPerSecond;
  }

  async function work({ url, headers }, { reference }) {
    const [, , id, event] = url.split("/");
    // A notice is quick, so one that was sent along with its "shipped" would land first.
    await delay(event === "notify" ? 5 : 20 + 80 * Math.random());
    if (!event) return { id: seen.orders.push({ reference, events: [] }) };
    seen.orders[id - 1].events.push({ event, sequence: Number(headers["x-sequence-number"]) });
    return { id: Number(id) };
  }

  async function answer(request, response) {
    if (!admit()) {
      seen.throttled++;
      return response.writeHead(429, { "retry-after": "1" }).end();
    }
    const body = await json(request);
    const key = request.headers["idempotency-key"];
    const isRepeat = replies.has(key);
    if (isRepeat) seen.repeats++;
    else replies.set(key, work(request, body));
    const drops = !isRepeat && replies.size % dropEvery === 0;
    const reply = await replies.get(key);
    if (!drops) return response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
    seen.dropped++;
    response.destroy();
  }

  const server = createServer((request, response) =>
    answer(request, response).catch(() => response.writeHead(400).end()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, seen, close: () => server.close().closeAllConnections() };
}
