import { test } from "vitest";
import { accept, post } from "../actions/confirm-scene.ts";
import { fileOf, startTarget, until } from "../actions/scene.ts";
import { all } from "./audit-lines.ts";
import type { Scene } from "./scene.ts";

export function testCallbacks(scene: Scene) {
  test.concurrent("a callback needs no token, and a compensation and a fallback have only the caller's rights", async (t) => {
    const target = await startTarget(t, (_, response) => accept(response));
    const { admin, as } = await scene.namespace(t);
    const clerk = await as("clerk", { serve: ["undo", "by.hand"] });
    await clerk.serve({ name: "clerk", capabilities: { undo: () => null, "by.hand": (_, task) => task.caller } });
    const recourse = { compensate: { call: "undo" }, fallback: { call: "by.hand" } };
    await admin.config.apply(
      fileOf([
        { name: "ship", http: { url: target.url }, confirm: { callback: {} } },
        { name: "late", http: { url: target.url }, confirm: { callback: {}, timeout: "1ms", ...recourse } },
      ]),
    );
    const [shop, kiosk] = [await as("shop", { call: ["*"] }), await as("kiosk", { call: ["late"] })];

    const handle = await shop.submit("ship");
    await until(() => target.requests.length === 1);
    t.expect(await post(target.requests[0].headers["callback-url"] as string, "7")).toMatchObject({ status: 200 });
    t.expect(await handle.result()).toBe(7);
    // The body is as it came, before any middleware.
    t.expect(await all(admin.audit({ trace: handle.id }))).toMatchObject([
      { capability: "reach.callback", identity: "shop", result: "[redacted]" },
      { capability: "ship", result: 7 },
    ]);

    t.expect(await shop.call("late")).toBe("shop");
    await t
      .expect(kiosk.call("late"))
      .rejects.toMatchObject({ code: "COMPENSATION_FAILED", cause: { reason: "PERMISSION_DENIED" } });
  });
}
