import { echo, latch, type Scenario } from "../scenario.ts";

export const notices: Scenario[] = [
  {
    name: "a subscriber gets what matches, once and in order, through a break",
    async play({ caller, connect, proxy, expect }) {
      const network = await proxy();
      const heard = [];
      await (await connect("agent", { url: network.url })).subscribe("订单.*", (notice) => heard.push(notice));
      const { id } = await caller.publish("订单.paid", { order_id: 1 }, { idempotencyKey: "k" });
      expect(await caller.publish("订单.paid", { order_id: 1 }, { idempotencyKey: "k" })).toEqual({
        id,
        duplicate: true,
      });
      await expect.poll(() => heard).toMatchObject([{ id, topic: "订单.paid", publisher: "the caller ✓" }]);
      network.freeze("existing");
      await caller.publish("other.paid", 2);
      await caller.publish("订单.sent", 3);
      network.cut();
      await caller.publish("订单.sent", 4);
      await expect.poll(() => heard.map(({ data }) => data)).toEqual([{ order_id: 1 }, 3, 4]);
    },
  },
  {
    name: "a group is given a notice again if its handler throws",
    async play({ caller, host, expect }) {
      const heard = [];
      const handler = ({ id }) => heard.push(id) === 1 && Promise.reject(new Error("not yet"));
      await host.subscribe("order.**", handler, { group: "billing" });
      const { id } = await caller.publish("order.paid.eu", null);
      await expect.poll(() => heard).toEqual([id, id]);
    },
  },
  {
    name: "a handler's notice, and a task that a subscriber starts for it, stay in its trace",
    async play({ caller, host, serve, expect }) {
      const followed = latch();
      await serve({ work: () => host.publish("work.done", null), trace: (_, task) => task.traceId });
      await caller.subscribe("work.done", async (notice) => followed.open([notice, await caller.call("trace")]));
      const { id, traceId } = await (await caller.submit("work")).get();
      expect(await followed).toMatchObject([{ publisher: "worker", taskId: id, traceId }, traceId]);
    },
  },
  {
    name: "a broadcast reaches an agent",
    async play({ caller, serve, expect }) {
      const heard = latch();
      await serve({ echo }, { onBroadcast: ({ data }) => heard.open(data) });
      await caller.broadcast("reload");
      expect(await heard).toBe("reload");
    },
  },
];
