import { fileURLToPath } from "node:url";
import { test } from "vitest";
import { findingsOf } from "../../examples/order-service/findings.mjs";
import { runProcess } from "../support/processes.ts";
import type { Scene } from "./scene.ts";

export function testOrderExample(scene: Scene) {
  // Its rate limit makes it slow, so it runs on one set of drivers.
  test.runIf(process.env.REACH_TEST_DRIVERS === "cluster")(
    "1,000 orders through two routers create exactly 1,000, within the limit, by priority and in order",
    { timeout: 240_000 },
    async (t) => {
      const script = fileURLToPath(new URL("../../examples/order-service/run.mjs", import.meta.url));
      const env = { REACH_URL: scene.mesh.urls.join(","), REACH_NAMESPACE: (await scene.namespace(t)).name };
      const { code, stdout, stderr } = await runProcess(process.execPath, [script], { env });
      t.expect(code, stdout + stderr).toBe(0);
      t.expect(stdout.match(/^ {2}ok /gm)).toHaveLength(4);
      t.expect(stdout).toMatch(/1000 orders created 1000, .* 86 replies were dropped/);
    },
  );

  test("each of the order example's findings can fail", (t) => {
    const events = [
      { event: "notify", sequence: 2 },
      { event: "shipped", sequence: 1 },
    ];
    const orders = ["bulk-0", "bulk-0", "urgent-0"].map((reference) => ({ reference, events }));
    const findings = findingsOf({ orders, throttled: 1 }, { ordered: 2, shipped: 3, createdBeforeUrgent: 0 });
    t.expect(findings.map(({ holds }) => holds)).toEqual([false, false, false, false]);
  });
}
