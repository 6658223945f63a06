import { NoticeService } from "@agent-reach/protocol/notice";
import { RouterService } from "@agent-reach/protocol/router";
import { expect, test } from "vitest";
import { taskSpec } from "../support/bare-stubs.ts";
import { bare, denied } from "./rights-props.ts";
import type { Scene } from "./scene.ts";

async function listen(mesh, pattern: string, options = {}) {
  const heard = [];
  await mesh.subscribe(pattern, (notice) => void heard.push(notice), options);
  return { heard, topics: () => heard.map(({ topic }) => topic) };
}

export function testNoticeRights(scene: Scene) {
  test.concurrent("a topic is published on and subscribed to only within a granted pattern", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const shop = await as("shop", { publish: ["order.*"], subscribe: ["order.*"] });
    for (const pattern of ["pay.sent", "order.**", "*", "*.paid", "**", "reach.broadcast"]) {
      await denied(listen(shop, pattern), /lacks the right "subscribe"/);
    }
    await denied(listen(shop, "pay.*", { group: "mailers" }));
    const [all, own] = [await listen(admin, "**"), await listen(shop, "order.*")];
    const refused = [denied(shop.publish("pay.sent"), /"publish" on "pay.sent"/), denied(shop.broadcast())];
    await Promise.all([...refused, shop.publish("order.paid")]);
    await context.expect.poll(all.topics).toEqual(["order.paid"]);
    await context.expect.poll(() => own.heard).toMatchObject([{ publisher: "shop" }]);
  });

  test.concurrent("the mesh's own topics must be granted by name, and every agent hears a broadcast", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const broadcasts = [];
    const clerk = await as("clerk", { serve: ["refund"] });
    const capabilities = { refund: (_input, task) => task.ask("Refund?") };
    await clerk.serve({ name: "clerk", capabilities, onBroadcast: ({ data }) => broadcasts.push(data) });
    await denied(listen(clerk, "reach.**"));
    const curious = await as("curious", { subscribe: ["*"] });
    await denied(listen(curious, "reach.question.*"));
    const plain = await listen(curious, "**");
    const named = await listen(await as("pager", { subscribe: ["reach.question.*"] }), "reach.question.asked");
    await admin.submit("refund");
    await context.expect.poll(named.topics).toEqual(["reach.question.asked"]);
    await admin.broadcast("hello");
    await context.expect.poll(plain.topics).toEqual(["reach.broadcast"]);
    await context.expect.poll(() => broadcasts).toEqual(["hello"]);
  });

  test.concurrent("a group and an idempotency key are one identity's", async (context) => {
    const { as } = await scene.namespace(context);
    const rights = { publish: ["news"], subscribe: ["news"] };
    const [shop, rival] = [await as("shop", rights), await as("rival", rights, 1)];
    const members = await Promise.all([shop, rival].map((mesh) => listen(mesh, "news", { group: "mailers" })));
    await rival.publish("news", "first", { idempotencyKey: "k" });
    expect(await shop.publish("news", "second", { idempotencyKey: "k" })).toMatchObject({ duplicate: false });
    expect(await shop.publish("news", "second", { idempotencyKey: "k" })).toMatchObject({ duplicate: true });
    for (const { heard } of members) {
      await context.expect.poll(() => heard.map(({ data }) => data)).toEqual(["first", "second"]);
    }
  });

  test.concurrent("only those who may hear a notice join its chain", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const clerk = await as("clerk", { serve: ["refund", "log"], publish: ["refund.done"] });
    await clerk.serve({ name: "clerk", capabilities: { refund: () => clerk.publish("refund.done"), log: () => 1 } });
    const { id } = await admin.call("refund", null, { labels: { customer: "private" } });
    async function follow(subscribe: string) {
      const { token } = await admin.tokens.create("follower", {
        subscribe: [subscribe],
        call: ["log"],
        publish: ["log"],
      });
      const { unary } = bare(scene, context, token);
      const submitted = await unary(RouterService.method.submit, { tasks: [taskSpec("log", "1", { noticeId: id })] });
      const published = await unary(NoticeService.method.publish, { notices: [{ topic: "log", causeId: id }] });
      return [submitted.results[0], published.results[0]];
    }
    expect((await follow("other")).map(({ error }) => error?.reason)).toEqual([
      "PERMISSION_DENIED",
      "PERMISSION_DENIED",
    ]);
    const [task, notice] = await follow("refund.*");
    expect(notice.error).toBeUndefined();
    expect((await admin.task(task.taskId).get()).labels).toEqual({ customer: "private" });
  });
}
