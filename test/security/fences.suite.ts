import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { all } from "./audit-lines.ts";
import { apply, denied, endedTasks, outcomeOf, policy, startWorker, until, untilRevoked } from "./fence-helpers.ts";
import type { Scene } from "./scene.ts";

export function testFences(scene: Scene) {
  test.concurrent("three fences: a registered capability, input that fits, and a caller that its policy names", async (context) => {
    const space = await scene.namespace(context);
    const input = { type: "object", required: ["sku"] };
    const seen = [];
    await startWorker(space, [], { "order.create": { input, handler: (_, task) => seen.push(task.caller) } });
    await apply(space.admin, policy("order.create", { callers: ["shop.*"] }));
    const [shop, other] = await Promise.all(["shop.eu", "other"].map((name) => space.as(name, { call: ["order.*"] })));

    expect(await outcomeOf(shop.call("order.craete", { sku: 1 }))).toMatchObject({ reason: "UNKNOWN_CAPABILITY" });
    expect(await outcomeOf(shop.call("order.create", {}))).toMatchObject({ reason: "INVALID_INPUT" });
    // The input is wrong as well, which is none of their business.
    for (const stranger of [other, space.admin]) {
      expect(await outcomeOf(stranger.call("order.create", {}))).toMatchObject(denied('not among the "callers"'));
    }
    await shop.call("order.create", { sku: 1 });
    expect(seen).toEqual(["shop.eu"]);
  });

  test.concurrent("without the right, a caller learns nothing: no name, no schema, no kept result", async (context) => {
    const space = await scene.namespace(context);
    const payroll = { input: { type: "number" }, handler: () => "figures" };
    await apply(space.admin, policy("pay.roll.run", { cache: "1h" }));
    await startWorker(space, ["pay.slip"], { "pay.roll.run": payroll });
    await space.admin.call("pay.roll.run", 1, { idempotencyKey: "k" });
    const clerk = await space.as("clerk", { call: ["pay.*"] });

    for (const [name, input, options] of [
      ["pay.roll.run", 1],
      ["pay.roll.run", "no number"],
      ["pay.roll.run", 2, { idempotencyKey: "k" }],
      ["pay.roll.ruin", 1],
    ]) {
      expect(await outcomeOf(clerk.call(name, input, options))).toMatchObject({
        reason: "PERMISSION_DENIED",
        message: `"clerk" lacks the right "call" on "${name}"; use a token that was made with --call ${name}`,
      });
    }
    expect((await outcomeOf(clerk.call("pay.rollrun"))).message).toMatch(/the nearest is "pay.slip";/);

    for (const name of ["pay.roll.run", "pay.roll.ruin"]) {
      expect(await outcomeOf(clerk.gather(name, 1))).toMatchObject(denied(`"call" on "${name}"`));
    }
    expect(await all(space.admin.audit({ kind: "refusal", caller: "clerk" }))).toHaveLength(7);
  });

  test.concurrent("a handler calls with its own token, and needs none for steps, sleeps and questions", async (context) => {
    const space = await scene.namespace(context);
    await startWorker(space, ["secret"]);
    const handler = async (_, task) => {
      await task.sleep(1);
      const { value } = await task.ask("go?", { timeoutMs: 1, default: "yes" });
      const refusal = await outcomeOf(task.call("secret"));
      return [await task.step("s", () => value), refusal.message];
    };
    await (await space.as("humble", { serve: ["job"] })).serve({ name: "humble", capabilities: { job: handler } });
    expect(await space.admin.call("job", null, { allow: [] })).toEqual([
      "yes",
      expect.stringContaining('"humble" lacks the right "call" on "secret"'),
    ]);
    const idle = await space.as("idle", { subscribe: ["*"] });
    expect(await outcomeOf(idle.submit("reach.ask", { question: "?" }))).toMatchObject(denied("may not ask"));
  });

  test.concurrent("onComplete is its caller's own call, judged at the submit and again when it starts", async (context) => {
    const space = await scene.namespace(context);
    const { ran } = await startWorker(space, ["work", "report", "guarded", "secret"]);
    await apply(space.admin, policy("guarded", { callers: ["finance"] }));
    const shop = await space.as("shop", { call: ["work", "report", "guarded"] });
    const submit = (onComplete, options = {}) => shop.submit("work", null, { onComplete, ...options });
    expect(await outcomeOf(submit("secret"))).toMatchObject(denied('"call" on "secret"'));
    expect(await outcomeOf(submit("guarded"))).toMatchObject(denied('"callers"'));
    await submit("report");
    await until(() => ran.includes("report for shop"));

    const late = await submit("report", { delayMs: 3_600_000 });
    await space.admin.tokens.revoke(shop.issued.id);
    await untilRevoked(space, shop);
    await space.admin.task(late.id).cancel();
    const reports = await endedTasks(space.admin, "report", 2);
    expect(reports.find(({ startedBy }) => startedBy === late.id).error).toMatchObject(denied("was revoked"));
  });

  test.concurrent("a retry or a replay takes the right to call, and an operator's counts as the first caller's", async (context) => {
    const space = await scene.namespace(context);
    const callers = [];
    const flaky = (_, task) => {
      callers.push(task.caller);
      throw new PermanentError("no");
    };
    await startWorker(space, [], { flaky });
    await apply(space.admin, policy("flaky", { callers: ["shop"] }));
    const shop = await space.as("shop", { call: ["flaky"] });
    const [failed] = await shop.submitMany([{ capability: "flaky", key: "a" }], { batch: "b" });
    await outcomeOf(failed.result());

    const tidier = await space.as("tidier", { admin: ["tasks"] });
    const lacks = denied('"tidier" lacks the right "call" on "flaky"');
    expect(await outcomeOf(tidier.retry(failed.id))).toMatchObject(lacks);
    expect(await tidier.batch("b").retryFailed()).toMatchObject({ retried: 0, error: lacks });
    await until(() => outcomeOf(tidier.deadLetters.get(failed.id)).then((letter) => !(letter instanceof Error)));
    expect(await outcomeOf(tidier.deadLetters.replay(failed.id))).toMatchObject(lacks);
    const refusals = await all(space.admin.audit({ kind: "refusal", caller: "tidier" }));
    expect(refusals.map(({ act }) => act).sort()).toEqual(["ReplayDeadLetters", "RetryBatch", "RetryTask"]);

    const operator = await space.as("operator", { admin: ["tasks"], call: ["flaky"] });
    expect(await outcomeOf(operator.call("flaky"))).toMatchObject(denied('"callers"'));
    await outcomeOf((await operator.retry(failed.id)).result());
    expect(callers).toEqual(["shop", "operator"]);
  });

  test.concurrent("a breaker's fallback stands in only for those who could call it", async (context) => {
    const space = await scene.namespace(context);
    const main = () => Promise.reject(new Error("down"));
    const pass = (_, task) => task.submit("main").then((handle) => handle.result());
    const breaker = { failures: 1, openFor: "1h", fallback: { capability: "spare" } };
    await apply(space.admin, policy("main", { breaker }), policy("spare", { callers: ["worker", "full", "half"] }));
    const { ran } = await startWorker(space, ["spare"], { main, pass });
    const [full, half, unnamed] = await Promise.all([
      space.as("full", { call: ["main", "spare"] }),
      space.as("half", { call: ["main"] }),
      space.as("unnamed", { call: ["main", "spare"] }),
    ]);
    expect(await full.call("main")).toBe("full");

    await space.admin.submit("pass", null, { allow: ["main"] });
    await Promise.all([half.submit("main"), unnamed.submit("main")]);
    const held = await until(async () => {
      const { tasks } = await space.admin.tasks({ capability: "main", state: "queued" });
      return tasks.length === 3 && tasks;
    });
    expect(held.map(({ waitingFor }) => waitingFor.reason)).toEqual(["breaker", "breaker", "breaker"]);
    expect(ran).toEqual(["spare for full"]);
  });

  test.concurrent("a loop's arbiter is called with the rights of the call that was caught", async (context) => {
    const space = await scene.namespace(context);
    await startWorker(space, ["judge"]);
    for (const [name, call] of [
      ["free", ["free", "judge"]],
      ["bound", ["bound"]],
    ]) {
      const capabilities = { [name]: (_, task) => task.call(name) };
      await (await space.as(name, { serve: [name], call })).serve({ name, capabilities });
      await apply(space.admin, policy(name, { loops: { arbiter: "judge" } }));
    }
    expect(await space.admin.call("free")).toBe("free");
    let error = await outcomeOf(space.admin.call("bound"));
    while (error.cause) error = error.cause;
    expect(error).toMatchObject(denied('"bound" lacks the right "call" on "judge"'));
    // Any router may have run the chore.
    await context.expect
      .poll(() => all(space.admin.audit({ kind: "refusal" })))
      .toMatchObject([{ identity: "bound", capability: "judge", reason: "PERMISSION_DENIED" }]);
  });
}
