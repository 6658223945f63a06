import { test } from "vitest";
import { type Scene, startTarget } from "./scene.ts";

export function testFences(scene: Scene) {
  test("with authentication off, callers and allow hold on the names that programs give themselves", async (t) => {
    const target = await startTarget(t, () => "made");
    const { caller, join } = await scene.namespace(
      t,
      { name: "order.create", http: { url: target.url } },
      { kind: "Policy", capability: "order.create", callers: ["shop"] },
      { kind: "Workflow", name: "checkout", steps: { order: { call: "order.create" } } },
    );
    const shop = await join({ identity: "shop" });
    await caller.serve({ name: "shop", capabilities: { buy: (_, task) => task.call("order.create") }, onError() {} });
    const refusal = (text) => ({ reason: "PERMISSION_DENIED", message: t.expect.stringContaining(text) });
    const stranger = refusal('"tester" is not among the "callers"');

    await t.expect(caller.call("order.create")).rejects.toMatchObject(stranger);
    await t.expect(caller.call("checkout")).rejects.toMatchObject({ cause: stranger });
    await t.expect(caller.call("buy", null, { allow: [] })).rejects.toMatchObject({ cause: refusal("no call") });
    t.expect(target.requests).toEqual([]);
    await Promise.all([shop.call("order.create"), shop.call("checkout"), caller.call("buy")]);
    t.expect(target.requests).toHaveLength(3);
  });
}
