import { once } from "node:events";
import { get } from "node:http";
import { test } from "vitest";
import { eventsOf, heldHandler, isDelta, jsonOf, outline, post, refusalOf, streamed, take } from "./client.ts";
import type { Scene } from "./scene.ts";

export function testEvents(scene: Scene) {
  async function withHeld(t) {
    const held = heldHandler();
    const space = await scene.namespace(t);
    await space.admin.serve({ name: "worker", capabilities: { held: held.handler } });
    t.onTestFinished(held.release);
    return { ...space, held };
  }
  const moved = (url: string, base: string) => url.replace(scene.url, base);

  test("a call streams its events as they come, and a failure is its last", async (t) => {
    const { admin, fetch, held } = await withHeld(t);
    const response = await fetch("/v1/call/held", post(null, streamed));
    const events = eventsOf(response);
    const before = await take(events, isDelta);
    t.expect(response.headers.get("reach-task-id")).toBe(await held.started);
    held.release();
    const all = [...before, ...(await take(events))];
    t.expect(outline(all)).toEqual(["queued", "running", "one", "two", "succeeded"]);
    t.expect(all.at(-1).data.output).toBe("done");
    for (const { id, seq, event, type } of all) t.expect([id, event]).toEqual([String(seq), type]);

    const forged = "\n\nevent: state\r\ndata: {}\n\n";
    function fails(_, task) {
      task.progress(forged);
      throw new Error(forged);
    }
    await admin.serve({ name: "failer", capabilities: { fails } });
    const once = { ...streamed, "reach-options": '{"maxAttempts":1}' };
    const failed = await take(eventsOf(await fetch("/v1/call/fails", post(null, once))));
    t.expect(outline(failed)).toEqual(["queued", "running", forged, "failed"]);
    t.expect(failed.at(-1).data.error).toMatchObject({ reason: "HANDLER_FAILED", message: forged });
    t.expect(await refusalOf(fetch("/v1/call/unknown", post(null, streamed)))).toBe("404 UNKNOWN_CAPABILITY");
  });

  test("leaving a streamed call cancels it; with a key, the same request resumes it on another replica", async (t) => {
    const { admin, fetch, held } = await withHeld(t);
    async function abandon(headers) {
      const response = await fetch("/v1/call/held", post(null, headers));
      const events = eventsOf(response);
      const { id } = (await take(events, isDelta)).at(-1);
      await events.return();
      return { task: admin.task(response.headers.get("reach-task-id")), seen: { "last-event-id": id } };
    }
    const keyed = { ...streamed, "idempotency-key": "k" };
    const { seen } = await abandon(keyed);
    await t.expect((await abandon(streamed)).task.result()).rejects.toMatchObject({ reason: "CANCELED" });

    held.release();
    const { url } = await scene.replica(t);
    const resumed = await fetch(`${url}/v1/call/held`, post(null, { ...keyed, ...seen }));
    t.expect(outline(await take(eventsOf(resumed)))).toEqual(["two", "succeeded"]);
    t.expect(await refusalOf(fetch("/v1/call/held", post(null, { ...streamed, ...seen })))).toBe(
      "400 INVALID_ARGUMENT",
    );
  });

  test("an eventsUrl needs no token, resumes on any replica, and then tells an EventSource to stop", async (t) => {
    const { fetch: call, held } = await withHeld(t);
    const { eventsUrl } = await jsonOf(call("/v1/submit/held", post()));
    const events = eventsOf(await fetch(eventsUrl));
    const seen = (await take(events, isDelta)).at(-1).id;
    await events.return();

    const { url } = await scene.replica(t, { limits: { heartbeatMs: 20 } });
    const after = (id: string) => fetch(moved(eventsUrl, url), { headers: { "last-event-id": id } });
    let silence = "";
    for await (const chunk of (await after(seen)).body) {
      silence += Buffer.from(chunk);
      if (silence.endsWith(":\n\n:\n\n")) break;
    }
    t.expect(silence).toMatch(/^retry: 1000\n\n(:\n\n)+$/);
    t.expect((await fetch(eventsUrl, { method: "HEAD" })).headers.get("content-type")).toBe("text/event-stream");

    held.release();
    const rest = await take(eventsOf(await after(seen)));
    t.expect(outline(rest)).toEqual(["two", "succeeded"]);
    t.expect(outline(await take(eventsOf(await fetch(`${eventsUrl}&after=${rest[0].id}`))))).toEqual(["succeeded"]);
    t.expect((await after(rest[1].id)).status).toBe(204);
    t.expect(await refusalOf(after("latest"))).toBe("400 INVALID_ARGUMENT");
  });

  test("an eventsUrl opens nothing else, shows no token, and ends with the token behind it", async (t) => {
    const { admin, as } = await withHeld(t);
    const shop = await as("shop", { call: ["held"] });
    const [own, other] = await Promise.all([1, 2].map(() => jsonOf(shop.fetch("/v1/submit/held", post()))));
    const ticket = new URL(own.eventsUrl).searchParams.get("ticket");
    t.expect(own.eventsUrl + Buffer.from(ticket, "base64url")).not.toContain(shop.issued.token.slice(-20));
    const altered = ticket.slice(0, 60) + (ticket[60] === "A" ? "B" : "A") + ticket.slice(61);
    const { url: ofAnotherMesh } = await scene.replica(t, { env: { REACH_ADMIN_TOKEN: "x".repeat(24) } });
    for (const refused of [
      fetch(`${scene.url}/v1/tasks/${other.id}/events?ticket=${ticket}`),
      fetch(`${scene.url}/v1/tasks/${own.id}?ticket=${ticket}`),
      fetch(`${scene.url}/v1/tasks/${own.id}/cancel?ticket=${ticket}`, post()),
      fetch(`${scene.url}/v1/tasks/${own.id}/events`, { headers: { authorization: `Bearer ${ticket}` } }),
      fetch(own.eventsUrl.replace(ticket, altered)),
      fetch(own.eventsUrl.replace(ticket, "")),
      fetch(moved(own.eventsUrl, ofAnotherMesh)),
    ]) {
      t.expect(await refusalOf(refused)).toBe("401 UNAUTHENTICATED");
    }

    const rotated = await scene.replica(t, { env: { REACH_ADMIN_TOKEN: `${"x".repeat(24)},${scene.adminToken}` } });
    const events = eventsOf(await fetch(moved(own.eventsUrl, rotated.url)));
    await take(events, isDelta);
    await admin.tokens.revoke(shop.issued.id);
    t.expect(outline(await take(events))).toEqual(["UNAUTHENTICATED"]);
    t.expect(await refusalOf(fetch(own.eventsUrl))).toBe("401 UNAUTHENTICATED");
  });

  test("an eventsUrl expires, also while it is open, and the task gives a new one", async (t) => {
    const { fetch: call } = await withHeld(t);
    const { url } = await scene.replica(t, { limits: { eventsUrlMs: 1_000 } });
    const { id } = await jsonOf(call("/v1/submit/held", post()));
    const expiry = { status: 401, detail: t.expect.stringContaining("has expired") };
    let eventsUrl: string;
    let opened: Response;
    // On a loaded machine one can expire before it is opened.
    do {
      ({ eventsUrl } = await jsonOf(call(`${url}/v1/tasks/${id}`)));
      opened = await fetch(eventsUrl);
    } while (opened.status === 401);
    t.expect((await take(eventsOf(opened))).at(-1)).toMatchObject({ event: "problem", ...expiry });
    await t.expect.poll(() => fetch(eventsUrl).then(jsonOf).catch(String)).toMatchObject(expiry);
  });

  test("a client that stops reading is dropped, and then gets the rest once and in order", async (t) => {
    const { admin, fetch, headers } = await scene.namespace(t);
    const pieces = 60;
    async function flood(_, task) {
      for (let piece = 0; piece < pieces; piece++) {
        task.emit([piece, "x".repeat(256 * 1024)]);
        // A round trip, so that the agent's own buffer drops none.
        await admin.whoami();
      }
    }
    await admin.serve({ name: "worker", capabilities: { flood } });
    const task = await admin.submit("flood");
    await task.result();
    const { url, stop } = await scene.replica(t, { limits: { heartbeatMs: 20, leaseMarginMs: 20, leaseMs: 100 } });
    const path = `/v1/tasks/${task.id}/events`;
    const request = get(url + path, { headers });
    const [stalled] = await once(request, "response");
    stalled.on("error", () => {});
    // It reads nothing, so only a write can show it that the gateway has gone.
    const prods = setInterval(() => stalled.socket.write("\r\n"), 1_000);
    t.onTestFinished(() => clearInterval(prods));
    await once(request, "error");
    clearInterval(prods);
    await stop();

    const deltas = (await take(eventsOf(await fetch(path)))).filter(isDelta);
    t.expect(deltas.map(({ data }) => data[0])).toEqual([...Array(pieces).keys()]);
  });
}
