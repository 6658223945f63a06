import { RouterService } from "@agent-reach/protocol/router";
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { runIdOf } from "../../services/router/src/schedules/chore.ts";
import { taskSpec } from "../support/bare-stubs.ts";
import { apply } from "./fence-helpers.ts";
import { bare, denied, held, idsOf, untilInHistory } from "./rights-props.ts";
import type { Scene } from "./scene.ts";

const echo = (input) => input;
const fail = () => {
  throw new PermanentError("no");
};

export function testTaskRights(scene: Scene) {
  async function shops(context, capabilities = {}) {
    const space = await scene.namespace(context);
    const worker = await space.as("worker", { serve: ["*"], call: ["pay.*"] });
    await worker.serve({ name: "worker", capabilities: { "order.echo": echo, "pay.echo": echo, ...capabilities } });
    const [shop, rival] = await Promise.all(["shop", "rival"].map((name) => space.as(name, { call: ["order.*"] })));
    return { ...space, worker, shop, rival };
  }

  test.concurrent("another's task is read, awaited, canceled and retried only with a right on its capability", async (context) => {
    const job = held();
    const { name, as, worker, shop, rival } = await shops(context, { "order.slow": job.handler });
    const { id } = await shop.submit("order.slow", "private");
    await job.started;
    const elsewhere = await as("elsewhere", { admin: ["tasks:pay.*"] });
    const reader = await as("reader", { read: ["tasks:order.*"], call: ["order.*"] });
    const stranger = await (await scene.namespace(context)).as("shop", { admin: ["tasks"] });
    async function tryAll() {
      for (const other of [rival, elsewhere]) {
        const task = other.task(id);
        const wait = bare(scene, context, other.issued.token).unary(RouterService.method.waitTask, { id });
        const asks = [task.get(), task.result(), task.watch().next(), other.why(id), other.trace(id), wait];
        await Promise.all([...asks, task.cancel(), other.retry(id)].map((ask) => denied(ask, /^(?!.*(order|shop))/)));
        expect((await other.tasks()).tasks).toEqual([]);
      }
      await Promise.all([reader.task(id).cancel(), reader.retry(id)].map((ask) => denied(ask, /--admin tasks/)));
      expect(await reader.task(id).get()).toMatchObject({ input: "private" });
      await expect(stranger.task(id).get()).rejects.toMatchObject({ reason: "NOT_FOUND" });
    }
    await tryAll();
    expect(await worker.task(id).get()).toMatchObject({ input: "private" });
    const awaited = reader.task(id).result();
    job.finish("result");
    expect(await awaited).toBe("result");
    await untilInHistory(scene, context, name, 1);
    await tryAll();
    await denied(worker.task(id).get());

    expect(await (await shop.retry(id)).result()).toBe("result");
    const rerun = await (await as("operator", { admin: ["tasks:order.*"], call: ["order.*"] })).retry(id);
    expect(await shop.task(rerun.id).result()).toBe("result");
  });

  test("a token's first page has its tasks, however many that it may not read lie before them", async (context) => {
    const { as, admin, shop, rival } = await shops(context);
    const nobody = { agent: "absent" };
    const [own, other] = await Promise.all([shop, rival].map((one) => one.submit("order.echo", null, nobody)));
    await admin.submitMany(Array.from({ length: 2100 }, () => ({ capability: "pay.echo", ...nobody })));
    async function firstPage({ issued }) {
      const page = await bare(scene, context, issued.token).unary(RouterService.method.listTasks, {});
      return [page.tasks.map(({ id }) => id).sort(), page.nextPageToken];
    }
    expect(await firstPage(shop)).toEqual([[own.id], ""]);
    expect(await firstPage(await as("reader", { read: ["tasks:order.*"] }))).toEqual([[own.id, other.id].sort(), ""]);
  });

  test.concurrent("a list has every task that a token may read, once, in the store and in history", async (context) => {
    const { name, as, admin, shop, rival } = await shops(context, { "order.a(b": echo, "order.x.y": echo });
    const submitted = { own: [], orders: [], odd: [] };
    for (const delayMs of [0, 60_000, 0, 60_000, 0]) {
      const [own, other, odd] = await Promise.all([
        shop.submit("order.echo", 1, { delayMs }),
        rival.submit("order.echo", 1, { delayMs }),
        admin.submit("order.a(b", 1, { delayMs }),
        admin.submit("pay.echo", 1, { delayMs }),
        admin.submit("order.x.y", 1, { delayMs }),
      ]);
      submitted.own.push(own);
      submitted.orders.push(own, other, odd);
      submitted.odd.push(odd);
    }
    await untilInHistory(scene, context, name, 15);
    async function listedBy(mesh) {
      const tasks = [];
      for (let page: string | undefined; ; ) {
        const found = await mesh.tasks({ limit: 2, page });
        tasks.push(...found.tasks);
        page = found.next;
        if (!page) return idsOf(tasks);
      }
    }
    expect(await listedBy(shop)).toEqual(idsOf(submitted.own));
    expect(await listedBy(await as("reader", { read: ["tasks:order.*"] }))).toEqual(idsOf(submitted.orders));
    expect(await listedBy(await as("shop", { read: ["tasks:order.a(b"] }))).toEqual(
      idsOf([...submitted.own, ...submitted.odd]),
    );
  });

  test.concurrent("a caller sees nothing of what an agent calls with its own rights", async (context) => {
    const job = held();
    const outer = (_input, task) => task.call("pay.slow", "private").then(() => "summary");
    const { admin, shop } = await shops(context, { "order.outer": outer, "pay.slow": job.handler });
    const handle = await shop.submit("order.outer");
    const child = await job.started;
    await context.expect.poll(async () => (await admin.why(handle.id)).steps).toHaveLength(2);
    expect(await shop.why(handle.id)).toMatchObject({ steps: [{}], nextStep: expect.stringContaining("another") });
    await denied(shop.task(child.id).get());
    job.finish("private");
    expect(await handle.result()).toBe("summary");
    expect(idsOf((await shop.trace(handle.id)).tasks)).toEqual([handle.id]);
  });

  test.concurrent("a workflow's caller follows its steps, and steers only the run", async (context) => {
    const { as, admin, shop, rival } = await shops(context, { "order.vote": () => "yes" });
    const steps = {
      joined: { call: "order.echo", input: "once", idempotencyKey: "k" },
      poll: { gather: "order.echo", input: "hello" },
      vote: { decide: "order.vote" },
      check: { ask: "Go on?", needs: ["joined", "poll", "vote"] },
    };
    const output = "${{ [steps.joined.output, steps.vote.output.verdict, steps.check.output.by] }}";
    await apply(admin, { kind: "Workflow", name: "order.flow", steps, output });
    await rival.call("order.echo", "the rival's", { idempotencyKey: "k" });
    const first = await shop.submit("order.echo", "once", { idempotencyKey: "k" });
    const run = await shop.submit("order.flow");
    const finance = await as("finance", { answer: ["order.flow"] });
    await context.expect.poll(async () => (await finance.questions()).questions, { timeout: 30_000 }).toHaveLength(1);
    const [{ id }] = (await finance.questions()).questions;
    await denied(shop.task(id).cancel(), /is a step of/);
    await denied(rival.task(id).get());
    await finance.answer(id, true);
    expect(await run.result()).toEqual(["once", "yes", "finance"]);
    const [seen, whole] = await Promise.all([shop.trace(run.id), admin.trace(run.id)]);
    expect(idsOf(seen.tasks)).toEqual(idsOf(whole.tasks));
    expect(JSON.stringify(seen.tree)).toContain(first.id);
  });

  test.concurrent("a retry takes over the steps of its own request, also when an operator asks for it", async (context) => {
    let [paid, broken] = [0, true];
    const durable = async (_input, task) => {
      const receipt = await task.step("pay", () => ++paid);
      return broken ? fail() : receipt;
    };
    const { as, shop } = await shops(context, { "order.durable": durable });
    const first = await shop.submit("order.durable");
    await expect(first.result()).rejects.toThrow("no");
    const second = await (await as("operator", { admin: ["tasks"], call: ["*"] })).retry(first.id);
    await expect(second.result()).rejects.toThrow("no");
    broken = false;
    expect(await (await shop.retry(first.id)).result()).toBe(1);
  });

  test.concurrent("no id, key or dependency leads to another's task", async (context) => {
    const job = held();
    const { name, shop, rival } = await shops(context, { "order.slow": job.handler });
    const keys = { idempotencyKey: "k", orderingKey: "k" };
    const slow = await shop.submit("order.slow", null, keys);
    const behind = await shop.submit("order.echo", "private", keys);
    expect(await rival.call("order.echo", "its own", keys)).toBe("its own");
    expect(await shop.submit("order.echo", "private", keys)).toMatchObject({ id: behind.id, duplicate: true });
    expect((await shop.why(behind.id)).blocker.id).toBe(slow.id);
    await denied(rival.submit("order.echo", null, { dependsOn: [slow.id] }));

    const task = taskSpec("order.echo", '"private"', { id: behind.id });
    const again = () => bare(scene, context, rival.issued.token).unary(RouterService.method.call, { task });
    await expect(again()).rejects.toMatchObject({ reason: "IDEMPOTENCY_CONFLICT" });
    job.finish(null);
    expect(await behind.result()).toBe("private");
    await untilInHistory(scene, context, name, 3);
    await denied(again());

    const early = { task: taskSpec("order.echo", "null", { id: runIdOf(name, "nightly", 0) }) };
    await expect(bare(scene, context, rival.issued.token).unary(RouterService.method.call, early)).rejects.toThrow(
      /mesh's own/,
    );
  });

  test.concurrent("a batch is its first submitter's, and others need the right on all that is in it", async (context) => {
    const { as, admin, shop, rival } = await shops(context);
    const items = Array.from({ length: 20 }, (_, at) => ({ capability: "order.echo", input: at, key: `k${at}` }));
    await shop.submitMany(items, { batch: "night" });
    await admin.submitMany([items[0], { capability: "pay.echo" }], { batch: "mixed" });
    await rival.submitMany([items[0]], { batch: "day" });
    expect(await shop.batch("night").wait()).toMatchObject({ succeeded: 20 });
    expect(await rival.submitMany([items[0]], { batch: "night" })).toMatchObject([{ reason: "PERMISSION_DENIED" }]);

    const reader = await as("reader", { read: ["tasks:order.*"], call: ["order.*"] });
    const namesFor = async (mesh) => (await mesh.batches()).batches.map(({ name }) => name).sort();
    expect(await Promise.all([shop, reader].map(namesFor))).toEqual([["night"], ["day", "night"]]);
    const { next } = await reader.batches({ limit: 1 });
    expect((await reader.batches({ page: next })).batches).toMatchObject([{ name: "night" }]);
    await denied(reader.batch("mixed").status());
    await Promise.all([rival.batch("night").status(), rival.batch("night").results().next()].map((ask) => denied(ask)));
    for (const batch of [rival.batch("night"), reader.batch("night")]) {
      const asks = [batch.cancel(), batch.retryFailed(), batch.setBudget({ tasks: 1 }), batch.forget()];
      await Promise.all(asks.map((ask) => denied(ask, /--admin tasks/)));
    }
    expect((await shop.batch("night").status()).budget).toBeUndefined();

    expect(await (await as("operator", { admin: ["tasks:order.*"] })).batch("night").forget()).toBe(true);
    await rival.submitMany([items[0]], { batch: "night" });
    await denied(shop.batch("night").status());
  });

  test.concurrent("dead letters and pauses go by capability, and stay in their namespace", async (context) => {
    const { as, admin } = await shops(context, { "order.fail": fail, "pay.fail": fail });
    const [order, pay] = [await admin.submit("order.fail"), await admin.submit("pay.fail")];
    await context.expect.poll(async () => (await admin.deadLetters.list()).total).toBe(2);
    const operator = await as("operator", { admin: ["tasks:order.*"], call: ["*"] });
    expect(await operator.deadLetters.list()).toMatchObject({ letters: [{ id: order.id }], total: undefined });
    for (const act of ["get", "replay", "drop"]) await denied(operator.deadLetters[act](pay.id));
    await operator.deadLetters.drop(order.id);
    expect(idsOf((await admin.deadLetters.list()).letters)).toEqual([pay.id]);

    await admin.pause({ capability: "pay.echo" });
    for (const target of [{ capability: "pay.echo" }, { agent: "worker" }, { trace: order.id }, { everything: true }]) {
      await Promise.all([denied(operator.pause(target)), denied(operator.resume(target))]);
    }
    await operator.pause({ capability: "order.echo" });
    expect(await operator.pauses()).toMatchObject([{ target: { capability: "order.echo" }, pausedBy: "operator" }]);

    const stranger = await (await scene.namespace(context)).as("operator", { read: ["*"] });
    const { deadLetters } = stranger;
    const lists = await Promise.all([stranger.pauses(), stranger.agents(), stranger.capabilities()]);
    expect([...lists, (await stranger.tasks()).tasks, (await deadLetters.list()).letters].flat()).toEqual([]);
    expect(JSON.stringify(await admin.doctor())).toContain("pay.echo");
    expect(JSON.stringify(await stranger.doctor())).not.toMatch(new RegExp(`pay.echo|${admin.namespace}`));
  });
}
