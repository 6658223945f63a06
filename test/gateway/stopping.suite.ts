import { once } from "node:events";
import { connect } from "node:net";
import { test } from "vitest";
import { eventsOf, heldHandler, isDelta, jsonOf, post, streamed, take } from "./client.ts";
import type { Scene } from "./scene.ts";

export function testStopping(scene: Scene) {
  async function begin(t, shutdownMs: number, names: string[]) {
    const space = await scene.namespace(t);
    const held = Object.fromEntries(names.map((name) => [name, heldHandler()]));
    const capabilities = Object.fromEntries(names.map((name) => [name, held[name].handler]));
    await space.admin.serve({ name: "worker", capabilities });
    const { url, stop } = await scene.replica(t, { limits: { shutdownMs } });
    const call = (name: string, headers = {}) => space.fetch(`${url}/v1/call/${name}`, post(null, headers));
    return { ...space, held, url, stop, call };
  }

  // With an hour to stop in, it would outlast the test if it waited for anything but the plain call.
  test("a stopping gateway ends streams, answers 202 where it may, finishes calls, and cancels nothing", async (t) => {
    const { admin, held, url, stop, call } = await begin(t, 3_600_000, ["streams", "prefers", "plain"]);
    const openedAhead = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
    await once(openedAhead, "connect");
    const [prefers, plain] = [call("prefers", { prefer: "wait=3600" }), call("plain")];
    const events = eventsOf(await call("streams", streamed));
    await take(events, isDelta);
    const ids = await Promise.all(Object.values(held).map(({ started }) => started));

    const stopped = stop();
    t.expect([await take(events), (await prefers).status]).toEqual([[], 202]);
    held.plain.release();
    t.expect(await jsonOf(plain)).toBe("done");
    await stopped;
    for (const { release } of Object.values(held)) release();
    for (const id of ids) t.expect(await admin.task(id).result()).toBe("done");
  });

  test("through its stop delay a gateway is not ready, serves on, and keeps no connection open", async (t) => {
    const { admin, fetch } = await scene.namespace(t);
    await admin.serve({ name: "worker", capabilities: { quick: () => "done" } });
    const { url, stop } = await scene.replica(t, { limits: { stopDelayMs: 4_000 } });
    const call = () => fetch(`${url}/v1/call/quick`, post(null));
    t.expect((await call()).headers.get("connection")).toBe("keep-alive");
    void stop();
    const [probe, late] = await Promise.all([fetch(`${url}/readyz`), call()]);
    t.expect([probe.status, late.headers.get("connection"), await late.json()]).toEqual([503, "close", "done"]);
  });

  test("a call that outlasts the stop is told where its result will be", async (t) => {
    const { fetch, held, stop, call } = await begin(t, 1_000, ["slow"]);
    const response = call("slow");
    const taskId = await held.slow.started;
    await stop();
    t.expect(await jsonOf(response)).toMatchObject({ status: 503, taskId });
    held.slow.release();
    t.expect(await jsonOf(fetch(`/v1/tasks/${taskId}/result`))).toBe("done");
  });
}
