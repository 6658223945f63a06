import { expect, test } from "vitest";
import { denied } from "./rights-props.ts";
import type { Scene } from "./scene.ts";

export function testTotalsRights(scene: Scene) {
  test.concurrent("totals and queues cover only the capabilities whose tasks the token may read", async (context) => {
    const { admin, as } = await scene.namespace(context);
    await admin.serve({ name: "worker", capabilities: { "order.echo": () => 1, "pay.echo": () => 1 } });
    const reader = await as("reader", { read: ["tasks:order.*"] }, 1);
    await Promise.all([admin.call("order.echo"), admin.call("pay.echo"), admin.context.search("", { type: "none" })]);
    await expect.poll(async () => (await admin.totals()).rows).toMatchObject([{ succeeded: 2, contextMisses: 1 }]);

    expect((await reader.totals()).rows).toMatchObject([{ succeeded: 1, contextMisses: 0 }]);
    expect((await reader.totals({ by: "capability" })).rows).toMatchObject([{ capability: "order.echo" }]);
    expect(await reader.queues()).toMatchObject([{ capability: "order.echo" }]);
    const other = { capability: "pay.echo" };
    await Promise.all([reader.totals(other), reader.queues(other)].map((ask) => denied(ask, /--read tasks:pay.echo/)));
  });
}
