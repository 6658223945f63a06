import { describe, expect, test } from "vitest";
import { configure, makeKnown } from "../support/flow-scenes.ts";
import { failureOf, untilState, useTwoRouters } from "../support/two-routers.ts";

const twoRouters = useTwoRouters();

/** `pay` is under the policy, and `paid` has each input that it ran on. `tester` calls, and `finance` approves. */
async function scene(policy, ...others) {
  const parts = await twoRouters();
  const { caller, host, join } = parts;
  const paid = [];
  const pay = (input) => {
    paid.push(input);
    return "paid";
  };
  const serve = (capabilities = {}) => parts.serve({ pay, ...capabilities }, { onError() {} });
  const open = async (count = 1) => {
    await expect.poll(async () => (await caller.questions()).total).toBe(count);
    return (await caller.questions()).questions;
  };
  const finance = await join({ identity: "finance" });
  if (policy) await configure({ caller, host }, { capability: "pay", ...policy }, ...others);
  return { ...parts, paid, pay, serve, open, finance };
}

const large = { approval: { if: "input.amount > 100" } };

describe("a policy's approval", () => {
  test("holds only the tasks that meet its condition, says for whom, and records who let one run", async () => {
    const { caller, finance, open, paid, serve } = await scene({
      concurrency: 1,
      approval: { if: "input.amount > 100", approvers: ["finance", "legal"], timeout: "1h" },
    });
    const heard = [];
    await caller.subscribe("reach.question.*", ({ topic, data }) => heard.push({ topic, ...data }));
    await serve();
    const handle = await caller.submit("pay", { amount: 500 });
    expect(await caller.call("pay", { amount: 5 })).toBe("paid");
    expect(paid).toEqual([{ amount: 5 }]);

    const [question] = await open();
    const facts = { id: handle.id, kind: "approval", capability: "pay", approvers: ["finance", "legal"] };
    expect(question).toMatchObject({ ...facts, input: { amount: 500 }, barred: ["tester"] });
    expect(question.text).toBe('Let "pay" run? Its policy holds it if input.amount > 100');
    const whom = expect.stringContaining('it waits for "finance" or "legal" to approve it');
    expect((await handle.get()).waitingFor).toMatchObject({ reason: "approval", message: whom });
    expect((await caller.why(handle.id)).message).toEqual(whom);
    expect((await failureOf(finance.answer(handle.id, "yes"))).reason).toBe("INVALID_INPUT");

    const { at } = await finance.answer(handle.id, true);
    expect(await handle.result()).toBe("paid");
    expect((await handle.get()).approval).toEqual({ by: "finance", at });
    await expect
      .poll(() => heard)
      .toMatchObject([
        { topic: "reach.question.asked", ...facts },
        { topic: "reach.question.answered", id: handle.id, by: "finance", value: { approved: true } },
      ]);
  });

  test("fails a refused task with REJECTED, which is no dead letter and is asked again if it is retried", async () => {
    const { caller, finance, join, open, paid, serve } = await scene({ approval: {} });
    await serve();
    const handle = await caller.submit("pay", 1);
    await finance.answer(handle.id, { approved: false, reason: "paid already" });
    expect(await failureOf(handle.result())).toMatchObject({
      reason: "REJECTED",
      retryable: false,
      message: '"finance" refused to approve "pay": paid already',
    });
    expect((await failureOf(finance.answer(handle.id, true))).message).toContain('"finance" refused it');
    expect((await caller.why(handle.id)).nextStep).toContain("if the approver would now agree");
    expect((await caller.deadLetters.list()).letters).toEqual([]);

    const again = await (await join({ identity: "operations" })).retry(handle.id);
    expect(await open()).toMatchObject([{ id: again.id, barred: ["operations", "tester"] }]);
    expect(paid).toEqual([]);
  });

  test("is not given by the caller, by whoever started the chain or ran it before, or from within it", async () => {
    const { caller, finance, host, join, open, serve } = await scene({
      approval: { approvers: ["tester", "worker", "operations", "finance"] },
    });
    const refusals = [];
    await serve({
      async refund(_, { submit }) {
        const child = await submit("pay", 1);
        refusals.push((await failureOf(host.answer(child.id, true))).message);
        return child.result();
      },
    });
    const first = await caller.submit("refund");
    await expect.poll(() => refusals).toEqual([expect.stringContaining("this handler's own trace")]);
    const refuses = async (identities) => {
      const [{ id }] = await open();
      for (const identity of identities) {
        const { reason, message } = await failureOf((await join({ identity })).answer(id, true));
        expect([reason, message]).toEqual(["PERMISSION_DENIED", expect.stringContaining("their own request")]);
      }
      return id;
    };
    await finance.answer(await refuses(["tester", "worker"]), true);
    expect(await first.result()).toBe("paid");

    const second = await (await join({ identity: "operations" })).retry(first.id);
    await expect.poll(() => refusals).toHaveLength(2);
    await finance.answer(await refuses(["tester", "operations"]), true);
    expect(await second.result()).toBe("paid");
  });

  test("is not given by whoever asked for the chain that a detached call left", async () => {
    const { caller, finance, host, join, open, serve } = await scene({ approval: {} });
    await finance.subscribe("due", () => host.submit("pay", "heard", { detached: true }));
    await serve({
      start: (_, { submit }) => submit("relay", null, { detached: true }).then(() => host.publish("due")),
      relay: (_, { submit }) => submit("pay", "relayed", { detached: true }).then(() => null),
    });
    await caller.call("start");
    const legal = await join({ identity: "legal" });
    for (const { id } of await open(2)) {
      expect((await failureOf(caller.answer(id, true))).message).toContain("their own request");
      await legal.answer(id, true);
      expect(await caller.task(id).result()).toBe("paid");
    }
  });

  test("goes by the approvers of the policy in force", async () => {
    const parts = await scene({ approval: { approvers: ["tester"] } });
    const { caller, finance, serve } = parts;
    await serve();
    const handle = await caller.submit("pay", 1);
    expect((await caller.why(handle.id)).message).toContain("its only approvers asked for it");
    expect((await failureOf(finance.answer(handle.id, true))).reason).toBe("PERMISSION_DENIED");
    await configure(parts, { capability: "pay", approval: { approvers: ["finance"] } });
    await finance.answer(handle.id, true);
    expect(await handle.result()).toBe("paid");
  });

  test("takes its default at its timeout, or else fails, and the replay of that dead letter is held too", async () => {
    const lapsing = (capability, rest) => ({ capability, approval: { timeout: "20ms", ...rest } });
    const parts = await scene(
      lapsing("pay"),
      lapsing("yes", { default: "approve" }),
      lapsing("no", { default: "reject" }),
    );
    const { caller, open, paid, serve } = parts;
    await serve({ yes: () => "ran", no: () => "ran" });
    const approved = await caller.submit("yes");
    expect(await approved.result()).toBe("ran");
    expect((await approved.get()).approval.by).toBe("reach.timeout");
    expect((await failureOf(caller.call("no"))).reason).toBe("REJECTED");
    const lapsed = await failureOf(caller.call("pay"));
    expect(lapsed).toMatchObject({ reason: "TIMED_OUT", message: 'nobody approved "pay" within 20 ms' });

    await configure(parts, { capability: "pay", approval: {} });
    await caller.deadLetters.replay(lapsed.taskId);
    const [{ id }] = await open();
    expect((await caller.task(id).get()).retryOf).toBe(lapsed.taskId);
    expect(paid).toEqual([]);
  });

  test("is asked for once, however many attempts the task takes", async () => {
    const { caller, finance, serve } = await scene({ approval: {} });
    await serve({ pay: (_, { attempt }) => (attempt < 3 ? Promise.reject(new Error("busy")) : attempt) });
    const handle = await caller.submit("pay", null, { maxAttempts: 3 });
    await finance.answer(handle.id, true);
    expect(await handle.result()).toBe(3);
  });

  test("holds a task on which its condition cannot be evaluated, and shows the approver its whole input", async () => {
    const { caller, finance, open, paid, serve } = await scene(large);
    await serve();
    const byReference = { amount: 1, note: "x".repeat(2 ** 20) };
    const inputs = [{ sum: 500 }, { amount: "500" }, null, { amount: new Uint8Array(3) }, byReference];
    for (const input of inputs) await caller.submit("pay", input);
    const held = await open(inputs.length);
    for (const { text } of held) expect(text).toContain("cannot be evaluated");
    expect(held[1].text).toContain('input.amount is "500"');
    expect(held[4].text).toContain("travels by reference");
    expect((await finance.question(held[4].id)).input).toEqual(byReference);
    expect(paid).toEqual([]);
    expect(await caller.call("pay", { amount: 1, receipt: new Uint8Array(3) })).toBe("paid");
  });

  test("holds an onComplete call, the items of a batch, and a dependent once its dependency has succeeded", async () => {
    const { caller, finance, open, paid, serve } = await scene({ approval: { if: 'labels.kind != "free"' } });
    await serve({ echo: (input) => input });
    const labels = { kind: "costly" };
    await caller.call("echo", 1, { onComplete: "pay", labels });
    const first = await caller.submit("pay", 2, { labels });
    await caller.submit("pay", 3, { labels, dependsOn: [first.id] });
    await caller.submitMany(
      [4, 5].map((input) => ({ capability: "pay", input, labels })),
      { batch: "payroll" },
    );
    expect((await open(4)).map(({ input }) => input.output ?? input).sort()).toEqual([1, 2, 4, 5]);
    await finance.answer(first.id, true);
    expect((await open(4)).at(-1).input).toBe(3);
    expect(paid).toEqual([2]);
  });

  test("is needed for a cached result too, and keeps no identical call waiting", async () => {
    const { caller, finance, open, paid, serve } = await scene({ cache: "1h", approval: { if: 'caller == "tester"' } });
    await serve();
    const early = await caller.submit("pay", 1);
    expect(await finance.call("pay", 1)).toBe("paid");
    await caller.submit("pay", 1);
    await open(2);
    await finance.answer(early.id, true);
    expect(await early.result()).toBe("paid");
    expect(paid).toEqual([1]);
  });

  test("lets a handler that was parked before the policy came finish", async () => {
    const parts = await scene(undefined);
    const { caller, finance, open, serve } = parts;
    const asking = { pay: async (_, { ask }) => (await ask("How much?")).value };
    const agent = await serve(asking);
    const handle = await caller.submit("pay");
    const [{ id }] = await open();
    await untilState(handle, "suspended");
    await agent.close();
    await untilState(handle, "waiting");
    await configure(parts, { capability: "pay", approval: {} });
    await finance.answer(id, 40);
    await serve(asking);
    expect(await handle.result()).toBe(40);
  });

  test("holds a task that was queued before the policy came", async () => {
    const parts = await scene(undefined);
    const { caller, open, paid, serve } = parts;
    await makeKnown(parts, "pay");
    const held = await caller.submit("pay", { amount: 500 });
    const free = await caller.submit("pay", { amount: 5 });
    await configure(parts, { capability: "pay", ...large });
    await serve();
    await free.result();
    expect(await open()).toMatchObject([{ id: held.id }]);
    expect(paid).toEqual([{ amount: 5 }]);
  });

  test("holds a call that was sharing another's run before the policy came", async () => {
    const parts = await scene({ cache: "1h" });
    const { caller, finance, open, serve } = parts;
    await makeKnown(parts, "pay");
    const leader = await caller.submit("pay", 1);
    const sharer = await caller.submit("pay", 1);
    await configure(parts, { capability: "pay", cache: "1h", approval: {} });
    await serve();
    await open();
    await finance.answer(leader.id, true);
    await leader.result();
    expect(await open()).toMatchObject([{ id: sharer.id }]);
    await finance.answer(sharer.id, false);
    expect((await failureOf(sharer.result())).reason).toBe("REJECTED");
  });

  test("is needed anew for the capability that a task falls back to", async () => {
    const breaker = { failures: 1, openFor: "1h", fallback: { capability: "pay" } };
    const { caller, finance, open, paid, serve } = await scene(
      { approval: {} },
      { capability: "charge", breaker, cache: "1h", approval: {} },
    );
    await serve({ charge: () => Promise.reject(new Error("down")) });
    const first = await caller.submit("charge", 1);
    await finance.answer(first.id, true);
    expect((await open())[0].text).toContain('Let "pay" run as the fallback of "charge"?');

    const second = await caller.submit("charge", 1);
    expect(await finance.answer(second.id, true)).toMatchObject({ approved: true, asksAgain: true });
    expect(paid).toEqual([]);
    await finance.answer(second.id, true);
    expect(await second.result()).toBe("paid");
    expect(await open()).toMatchObject([{ id: first.id }]);
  });

  test("that says when it was asked for is not given to the next that its task needs", async () => {
    const breaker = { failures: 1, openFor: "1h", fallback: { capability: "pay" } };
    const parts = await scene({ approval: {} }, { capability: "charge", breaker, approval: {} });
    const { caller, finance, join, open, serve } = parts;
    await serve({ charge: () => Promise.reject(new Error("down")) });
    const task = await caller.submit("charge", 1);
    const [{ askedAt }] = await open();
    const legal = await join({ identity: "legal" });
    const mistyped = await failureOf(finance.answer(task.id, true, { askedAt: askedAt.toISOString() }));
    expect(mistyped.message).toMatch(/"askedAt" of answer must be a valid Date/);

    await finance.answer(task.id, true, { askedAt });
    const [next] = await open();
    expect((await failureOf(legal.answer(task.id, true, { askedAt }))).reason).toBe("VERSION_CONFLICT");
    expect(await finance.answer(task.id, true, { askedAt })).toMatchObject({ asksAgain: true });
    expect(await open()).toEqual([next]);
    await legal.answer(task.id, true, { askedAt: next.askedAt });
    expect(await task.result()).toBe("paid");
  });

  test("on breakerOpen holds what is queued and what comes, and has an approved call wait for a trial", async () => {
    const parts = await scene({
      concurrency: 1,
      breaker: { failures: 1, openFor: "1h" },
      approval: { if: "breakerOpen && input > 0" },
    });
    const { caller, finance, open, pay, paid, serve } = parts;
    await makeKnown(parts, "pay");
    await caller.submit("pay", 0, { maxAttempts: 1 });
    await caller.submit("pay", 1);
    await serve({ pay: (input) => (input === 0 ? Promise.reject(new Error("down")) : pay(input)) });
    expect((await open())[0]).toMatchObject({ input: 1, text: expect.stringContaining('breaker of "pay" is open') });
    expect((await failureOf(caller.call("pay", -1))).reason).toBe("CIRCUIT_OPEN");
    const called = caller.call("pay", 2);
    const [, { id }] = await open(2);
    await finance.answer(id, true);
    await expect.poll(async () => (await caller.task(id).get()).waitingFor?.reason).toBe("breaker");
    // This one fails in the same look at the waiting calls that would have failed the approved one.
    expect((await failureOf(caller.call("pay", -2))).reason).toBe("CIRCUIT_OPEN");
    await caller.task(id).cancel();
    expect((await failureOf(called)).reason).toBe("CANCELED");
    expect(paid).toEqual([]);
  });

  test("on breakerOpen lets only an approved task be the trial, after which others run unasked", async () => {
    const { caller, finance, open, pay, paid, serve } = await scene({
      breaker: { failures: 1, openFor: "1ms" },
      approval: { if: "breakerOpen" },
    });
    await serve({
      pay: (input, { attempt }) => (input === 1 && attempt === 1 ? Promise.reject(new Error("down")) : pay(input)),
    });
    const called = caller.call("pay", 1);
    const [{ id }] = await open();
    await caller.submit("pay", 2);
    await open(2);
    await finance.answer(id, true);
    expect(await called).toBe("paid");
    expect(await caller.call("pay", 3)).toBe("paid");
    expect(paid).toEqual([1, 3]);
  });
});
