import { randomUUID } from "node:crypto";
import { childId } from "@agent-reach/protocol";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { PermanentError, RetryAfterError } from "../agent/failure.ts";
import { noAnswer, runHandler } from "./run-handler.ts";

const day = 86_400_000;
const never = () => new Promise(() => {});
const ownId = (_, task) => task.id;
const caught = (error) => error;
const like = (text) => expect.stringContaining(text);

test("a handler has its whole task, and what it does is reported in order", async () => {
  const events = [];
  async function refund({ order }, { call, step, sleep, ask, progress, emit, usage, labels, caller, context }) {
    const { total } = await call("order.get", { order }, { priority: "high" });
    progress({ total });
    const reason = await step("reason", () => "damaged");
    usage({ cost: 1 });
    usage({ cost: 2, inputTokens: 5 });
    const { value, by, at } = await ask(`Refund ${total}?`, { approvers: ["finance"] });
    await sleep(30 * day);
    emit("done");
    return { reason, value, by, dated: at instanceof Date, labels, caller, goal: context.content };
  }
  const output = await runHandler(
    refund,
    { order: 7 },
    {
      calls: { "order.get": ({ order }) => ({ total: order * 10 }) },
      answers: [true],
      onEvent: (event) => events.push(event),
      labels: { shop: "a" },
      caller: "desk",
      context: { content: "be kind" },
      replay: true,
    },
  );
  const given = { labels: { shop: "a" }, caller: "desk", goal: "be kind" };
  expect(output).toEqual({ reason: "damaged", value: true, by: "finance", dated: true, ...given });
  expect(events).toEqual([
    { type: "call", data: { capability: "order.get", input: { order: 7 }, options: { priority: "high" } } },
    { type: "progress", data: { total: 70 } },
    { type: "usage", data: { inputTokens: 0, outputTokens: 0, cost: 1 } },
    { type: "usage", data: { inputTokens: 5, outputTokens: 0, cost: 3 } },
    { type: "ask", data: { question: "Refund 70?", approvers: ["finance"] } },
    { type: "sleep", data: { ms: 30 * day } },
    { type: "delta", data: "done" },
  ]);
});

describe("values", () => {
  test("make the journey through JSON on every way, with their bytes", async () => {
    const sent = { at: new Date(0), gone: undefined, file: Buffer.from("bytes") };
    const seen = [];
    async function job(input, { step, call }) {
      seen.push(input, await step("a", () => sent), await call("look", sent));
      return sent;
    }
    seen.push(await runHandler(job, sent, { calls: { look: (input) => seen.push(input) && sent } }));
    expect(seen).toStrictEqual(Array(5).fill({ at: "1970-01-01T00:00:00.000Z", file: Buffer.from("bytes") }));
  });

  test.each([
    ["INVALID_INPUT", () => 1, new Map()],
    ["INVALID_OUTPUT", () => 1n, null],
    ["INVALID_ARGUMENT", (_, { step }) => step("a", () => new Set()), null],
    ["TOO_LARGE", () => JSON.parse("[".repeat(200) + "]".repeat(200)), null],
    ["INVALID_INPUT", { input: { type: "string" }, handler: ownId }, 1],
    ["INVALID_OUTPUT", { output: z.number(), handler: ownId }, null],
  ])("that a mesh refuses give %s, with no retry (%#)", async (reason, handler, input) => {
    await expect(runHandler(handler, input, { maxAttempts: 3 })).rejects.toMatchObject({ reason });
  });

  test("get a definition's defaults", async () => {
    expect(await runHandler({ input: z.object({ n: z.number().default(3) }), handler: ({ n }) => n }, {})).toBe(3);
  });
});

describe("a stand-in", () => {
  test("is an output, a handler with calls of its own, or a definition", async () => {
    const calls = {
      fixed: { handler: "only data" },
      nested: (_, { call }) => call("fixed"),
      strict: { input: z.number(), handler: ownId },
    };
    const job = async (_, { call }) => [await call("nested"), (await call("strict", "x").catch(caught)).reason];
    expect(await runHandler(job, null, { calls })).toEqual([{ handler: "only data" }, "INVALID_INPUT"]);
  });

  test("fails as a child does, and its parent is not retried for it", async () => {
    const job = vi.fn((_, { call }) => call("pay"));
    const pay = () => Promise.reject(new PermanentError("no funds", { code: "FUNDS", details: [1] }));
    const error = await runHandler(job, null, { calls: { pay }, maxAttempts: 3 }).catch(caught);
    expect(error).toMatchObject({ name: "ReachError", reason: "HANDLER_FAILED", code: "FUNDS", details: [1] });
    expect(job).toHaveBeenCalledOnce();
  });

  test("that is missing ends the run, whatever the handler catches", async () => {
    const job = (name, { call }) => call(name).catch(() => "fallback");
    for (const name of ["order.gte", "constructor"]) {
      await expect(runHandler(job, name, { calls: { "order.get": 1 } })).rejects.toThrow(
        `no stand-in for "${name}"; add one to "calls", which has "order.get"`,
      );
    }
  });

  test("that calls itself for ever meets the hop limit", async () => {
    const again = (_, { call }) => call("again");
    await expect(runHandler(again, null, { calls: { again } })).rejects.toThrow("over 8 hops");
  });

  test("that was submitted can be awaited or canceled, and ends with its parent", async () => {
    const signals = [];
    async function job(_, { submit }) {
      const [quick, slow] = [await submit("quick"), await submit("slow"), await submit("slow")];
      const ended = [await quick.result(), await quick.cancel(), await slow.cancel()];
      return [...ended, (await slow.result().catch(caught)).reason, signals.map(({ aborted }) => aborted)];
    }
    const calls = { quick: 1, slow: (_, { signal }) => signals.push(signal) && never() };
    expect(await runHandler(job, null, { calls })).toEqual([1, "succeeded", "canceled", "CANCELED", [true, false]]);
    expect(signals[1].aborted).toBe(true);
  });
});

describe("keys", () => {
  test("let a retried handler rejoin its steps and children, in any order", async () => {
    const work = vi.fn(() => randomUUID());
    const gave = [];
    async function job(_, { step, call, attempt }) {
      const inputs = ["a", Buffer.from("b"), Buffer.from("c")];
      const ids = await Promise.all((attempt === 1 ? inputs : inputs.toReversed()).map((one) => call("work", one)));
      gave.push([await step("s", work), ...(attempt === 1 ? ids : ids.toReversed()), await call("work", "a")]);
      if (attempt === 1) throw new Error("once");
      if (attempt === 2) throw new RetryAfterError({ afterMs: day });
    }
    await runHandler(job, null, { calls: { work }, maxAttempts: 3 });
    expect(gave).toEqual(Array(3).fill(gave[0]));
    expect(work).toHaveBeenCalledTimes(5);
  });

  test("name one thing each", async () => {
    async function job(_, { id, call, step }) {
      expect(await call("ownId", 1, { key: "k" })).toBe(childId(id, "k"));
      const once = await call("ownId", 1, { idempotencyKey: "i" });
      expect(await call("ownId", 1, { idempotencyKey: "i" })).toBe(once);
      const clashes = [call("ownId", 2, { key: "k" }), step("k", () => 1), call("ownId", 2, { idempotencyKey: "i" })];
      return Promise.all(clashes.map((one) => one.catch(({ reason }) => reason)));
    }
    expect(await runHandler(job, null, { calls: { ownId } })).toEqual(Array(3).fill("IDEMPOTENCY_CONFLICT"));
  });

  test.each([
    ['called "ownId" with', (_, { call }) => call("ownId", randomUUID())],
    ['called "ownId" with', (_, { submit }) => submit("ownId", null, { detached: true }).then(() => 1)],
    ["ran the step", (_, { step }) => step(randomUUID(), () => 1)],
    ["with other input", (_, { call }) => call("ownId", randomUUID(), { key: "k" })],
  ])("that would not hold are found by a replay: %s (%#)", async (message, job) => {
    await runHandler(job, null, { calls: { ownId } });
    await expect(runHandler(job, null, { calls: { ownId }, replay: true })).rejects.toThrow(message);
  });
});

describe("questions", () => {
  const askTwo = async (_, { ask }) => [(await ask("One?", { key: "one" })).value, (await ask("Two?")).value];

  test("are answered in order, or by key or text", async () => {
    expect(await runHandler(askTwo, null, { answers: [false, null] })).toEqual([false, null]);
    expect(await runHandler(askTwo, null, { answers: { "Two?": 2, one: 1 } })).toEqual([1, 2]);
  });

  test("end the run if they have no answer, or one that does not fit", async () => {
    await expect(runHandler(askTwo, null, { answers: [1] })).rejects.toThrow('"Two?"; it is question 2');
    await expect(runHandler(askTwo, null, { answers: {} })).rejects.toThrow('no answer to "One?"');
    const asking =
      (schema) =>
      (_, { ask }) =>
        ask("How many?", { schema }).catch(() => 0);
    await expect(runHandler(asking(z.number()), null, { answers: ["x"] })).rejects.toThrow("does not fit");
    const even = z.number().refine((n) => n % 2 === 0, "must be even");
    await expect(runHandler(asking(even), null, { answers: { "How many?": 1 } })).rejects.toThrow("must be even");
  });

  test("that nobody answers give their default, or time out", async () => {
    const job = (options, { ask }) => ask("Go?", { timeoutMs: day, ...options });
    const answers = [noAnswer];
    expect(await runHandler(job, { default: false }, { answers })).toMatchObject({ value: false, by: "reach.timeout" });
    await expect(runHandler(job, {}, { answers })).rejects.toMatchObject({ reason: "TIMED_OUT" });
  });

  test("that nobody answers and that have no timeout lose to any sleep, and alone are an error", async () => {
    const answers = [noAnswer];
    const racing = (_, { ask, sleep }) => Promise.race([ask("Go?"), sleep(900 * day).then(() => "late")]);
    expect(await runHandler(racing, null, { answers })).toBe("late");
    await expect(runHandler((_, { ask }) => ask("Go?"), null, { answers })).rejects.toThrow("has no timeoutMs");
  });
});

test("sleeps end in the order of their times, and after any stand-in that answers at once", async () => {
  async function job(_, { sleep, call }) {
    const after = (ms, name) => sleep(ms).then(() => name);
    return [
      await Promise.race([after(2 * day, "long"), after(day, "short")]),
      await Promise.race([after(1, "sleep"), call("quick")]),
      await Promise.race([call("slow"), after(day, "sleep")]),
    ];
  }
  expect(await runHandler(job, null, { calls: { quick: "quick", slow: never } })).toEqual(["short", "quick", "sleep"]);
});

test("a run ends with what its handler threw, a decline, its signal or a mistaken option", async () => {
  const thrown = new PermanentError("no");
  await expect(runHandler(() => Promise.reject(thrown), null, { maxAttempts: 2 })).rejects.toBe(thrown);
  await expect(runHandler((_, { decline }) => decline("busy"))).rejects.toMatchObject({ reason: "REJECTED" });
  await expect(runHandler(ownId, null, { call: {} })).rejects.toMatchObject({ message: like('nearest is "calls"') });
  const stop = new AbortController();
  let signal: AbortSignal;
  function job(_, task) {
    signal = task.signal;
    stop.abort();
    return never();
  }
  await expect(runHandler(job, null, { signal: stop.signal })).rejects.toMatchObject({ reason: "CANCELED" });
  expect(signal.aborted).toBe(true);
});

test("a handler is given an ordering key and its sequence number", async () => {
  const place = (_, { orderingKey, sequence }) => ({ orderingKey, sequence });
  expect(await runHandler(place, null)).toEqual({});
  expect(await runHandler(place, null, { orderingKey: "a" })).toEqual({ orderingKey: "a", sequence: 1 });
  expect(await runHandler(place, null, { orderingKey: "a", sequence: 7 })).toEqual({ orderingKey: "a", sequence: 7 });
});

test("a handler is given its session, which its children do not inherit", async () => {
  const calls = { child: (_, { session }) => session ?? "none" };
  const handler = (_, { session, call }) => Promise.all([session, call("child"), call("child", 1, { session: "b" })]);
  expect(await runHandler(handler, null, { calls, session: "a" })).toEqual(["a", "none", "b"]);
});

test("allow refuses any other call, a stand-in's too, and no sleep", async () => {
  const calls = { pay: "paid", relay: (_, task) => task.call("pay") };
  async function handler(_, { call, sleep }) {
    await sleep(day);
    const refusals = [call("pay"), call("relay", null, { allow: ["*"] })].map((each) => each.catch(caught));
    return (await Promise.all(refusals)).map((error) => (error.cause ?? error).reason ?? error);
  }
  expect(await runHandler(handler, null, { calls })).toEqual(["paid", "paid"]);
  expect(await runHandler(handler, null, { calls, allow: ["relay"] })).toEqual(Array(2).fill("PERMISSION_DENIED"));
});
