import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { proxyTo, resultsOf, upTo } from "../support/fault-scenes.ts";
import { serveOnBoth } from "../support/flow-scenes.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ reconnectGraceMs: 1500 });

test("Ordering: 20 keys run side by side, each in order and one at a time, through failures and two deaths", async () => {
  const scene = await setUp();
  const { mesh, caller, join } = scene;
  onTestFinished(() => mesh.startRouter(1));
  const keys = upTo(20).map((key) => ({ starts: [], numbers: [], running: 0, mostRunning: 0, key }));
  const [allBegun, doomedHasWork, halfway] = [gate(), gate(), gate()];
  async function step({ key, n }, task) {
    const seen = keys[key];
    seen.starts.push(n);
    seen.numbers.push({ n, sequence: task.sequence });
    seen.mostRunning = Math.max(seen.mostRunning, ++seen.running);
    if (keys.every(({ starts }) => starts.length > 0)) allBegun.open();
    if (n === 25) halfway.open();
    await allBegun.opened;
    await setImmediate();
    seen.running--;
    if ((key + n) % 7 === 0 && task.attempt === 1) throw new Error("once");
  }
  const doomedStep = (input, task) => {
    if (input.n < 10) return step(input, task);
    keys[input.key].starts.push(input.n);
    keys[input.key].numbers.push({ n: input.n, sequence: task.sequence });
    doomedHasWork.open();
    return new Promise(() => {});
  };
  await serveOnBoth(scene, { even: step, odd: step }, { concurrency: 20 });
  const link = await proxyTo(mesh.urls[0]);
  const doomed = await join({ url: link.url });
  await doomed.serve({ name: "doomed", capabilities: { even: doomedStep, odd: doomedStep }, onError() {} });

  const submits = upTo(50).flatMap((index) =>
    keys.map(({ key }) =>
      caller.submit(index % 2 ? "even" : "odd", { key, n: index + 1 }, { orderingKey: `key ${key}` }),
    ),
  );
  await doomedHasWork.opened;
  await link.close();
  await halfway.opened;
  await mesh.stopRouter(1);
  await resultsOf(await Promise.all(submits));

  for (const { starts, numbers, mostRunning } of keys) {
    const steps = (of: string) => numbers.slice(1).map((each, at) => Math.sign(each[of] - numbers[at][of]));
    expect(steps("sequence")).toEqual(steps("n"));
    expect(starts.filter((n, at) => n !== starts[at - 1])).toEqual(upTo(50).map((index) => index + 1));
    expect(mostRunning).toBe(1);
  }
  expect(keys.flatMap(({ starts }) => starts).length).toBeGreaterThan(1000);
});

test("a key moves on past a task that fails or is canceled, and priority does not jump it", async () => {
  const { caller, host, serve } = await setUp();
  const [ran, first] = [[], gate()];
  async function step(name) {
    ran.push(name);
    await first.opened;
    if (name === "fails") throw new Error("always");
  }
  await serve({ step }, { onError() {} });
  const submit = (client, name, options = {}) => client.submit("step", name, { orderingKey: "翻译 *.>", ...options });
  await submit(caller, "fails", { maxAttempts: 2, priority: "low" });
  const canceled = await submit(host, "canceled");
  await submit(caller, "delayed", { delayMs: 300 });
  const last = await submit(host, "urgent", { priority: "high" });
  expect((await last.get()).waitingFor.reason).toBe("order");

  await canceled.cancel();
  first.open();
  await last.result();
  expect(ran).toEqual(["fails", "fails", "delayed", "urgent"]);
});

test("a key is kept while its handler is suspended, and a descendant that asks for it is refused", async () => {
  const { caller, serve } = await setUp();
  const deepest = gate();
  await serve(
    {
      descend: (depth, task) =>
        depth < 2
          ? task.call("descend", depth + 1)
          : deepest.opened.then(() => task.call("other", null, { orderingKey: "key" })),
      other: () => "ran",
    },
    { onError() {} },
  );
  const top = await caller.submit("descend", 0, { orderingKey: "key" });
  const next = await caller.submit("other", null, { orderingKey: "key" });
  await untilState(top, "suspended");
  expect((await next.get()).state).toBe("waiting");

  deepest.open();
  expect((await failureOf(top.result())).cause.cause.cause.reason).toBe("DEADLOCK");
  expect(await next.result()).toBe("ran");
});

test("a key that goes idle and is used again goes on with greater numbers, and a task with no key has none", async () => {
  const { caller, join } = await setUp();
  const number = (_, { orderingKey, sequence }) => ({ orderingKey, sequence });
  await (await join()).serve({ name: "counter", capabilities: { number } });
  const first = await caller.call("number", null, { orderingKey: "a" });
  const second = await caller.call("number", null, { orderingKey: "a" });
  expect(first.orderingKey).toBe("a");
  expect(second.sequence).toBeGreaterThan(first.sequence);
  expect(second.sequence).toSatisfy(Number.isSafeInteger);
  expect(await caller.call("number")).toEqual({});
});
