import { expect } from "vitest";
import { echo, failureOf, notJson, outcomesOf, permanent, retryAfter, type Scenario } from "../scenario.ts";

const throwing = (thrown) => () => Promise.reject(thrown);

/** How a task of three attempts ends with this handler. */
const ends = (name: string, definition: unknown, error: object, outcomes: string[], options = {}): Scenario => ({
  name,
  async play({ caller, serve, expect }) {
    await serve({ work: definition });
    const task = await caller.submit("work", null, { maxAttempts: 3, ...options });
    expect(await failureOf(task.result())).toMatchObject({ ...error, taskId: task.id });
    expect(await outcomesOf(task)).toEqual(outcomes);
  },
});

const once = ["failed"];
const handlerFailed = { reason: "HANDLER_FAILED" };

export const errors: Scenario[] = [
  ends(
    "an error is retried until the attempts are spent",
    throwing(new Error("坏了")),
    { ...handlerFailed, message: "坏了", handlerStack: expect.stringContaining("坏了") },
    ["failed", "failed", "failed"],
  ),
  ends(
    "a permanent error is not retried, and keeps its code and details",
    throwing(permanent("no such order", { code: "NO_ORDER", details: { order_id: [7] } })),
    { ...handlerFailed, message: "no such order", retryable: false, code: "NO_ORDER", details: { order_id: [7] } },
    once,
  ),
  ends("an output that is not JSON is not retried", () => notJson, { reason: "INVALID_OUTPUT" }, once),
  ends(
    "nor is one that its schema refuses",
    { handler: () => 1, output: { type: "string" } },
    { reason: "INVALID_OUTPUT" },
    once,
  ),
  ends("nor is an event that is too large", (_, task) => task.emit("x".repeat(600_000)), { reason: "TOO_LARGE" }, once),
  ends(
    "nor is a handler's own bad argument",
    (_, task) => task.call("work", null, { maxAttempts: 0 }),
    { ...handlerFailed, cause: { reason: "INVALID_ARGUMENT" } },
    once,
  ),
  ends("delivery at most once retries no error", throwing(new Error("once")), handlerFailed, once, {
    delivery: "at_most_once",
  }),
  {
    name: "a retry has the next number and the same request id",
    async play({ caller, serve, expect }) {
      await serve({
        flaky: (_, { attempt, requestId }) =>
          attempt === 1 ? Promise.reject(new Error("not yet")) : { attempt, requestId },
      });
      const task = await caller.submit("flaky", null, { delivery: "exactly_once" });
      expect(await task.result()).toEqual({ attempt: 2, requestId: task.id });
      expect((await task.get()).attempts[0].error).toMatchObject({ ...handlerFailed, message: "not yet" });
    },
  },
  {
    name: "a handler that asks for time spends no attempt, and is given it",
    async play({ caller, serve, expect }) {
      await serve({ busy: (_, { attempt }) => (attempt === 1 ? Promise.reject(retryAfter(300, "429")) : "done") });
      const task = await caller.submit("busy", null, { maxAttempts: 1 });
      expect(await task.result()).toBe("done");
      const [first, second] = (await task.get()).attempts;
      expect(first.outcome).toBe("deferred");
      expect(Date.parse(second.startedAt) - Date.parse(first.endedAt)).toBeGreaterThanOrEqual(300);
    },
  },
  {
    name: "a long message is cut between characters, and large details are left out",
    async play({ caller, serve, expect }) {
      await serve({ wordy: throwing(permanent("潮".repeat(5000), { code: "LONG", details: "x".repeat(9000) })) });
      const { message, code, details = null } = await failureOf(caller.call("wordy"));
      expect(message).toMatch(/^潮{2000,}[^\ufffd]+$/);
      expect(Buffer.byteLength(message)).toBeLessThanOrEqual(8192);
      expect([code, details]).toEqual(["LONG", null]);
    },
  },
  {
    name: "a refusal has its reason, and names its cause",
    async play({ caller, serve, expect }) {
      const input = { type: "object", properties: { text: { type: "string" } } };
      await serve({ "text.clean": { handler: echo, input } });
      const refusals = [
        [caller.call("text.claen"), "UNKNOWN_CAPABILITY", "text.clean"],
        [caller.call("text.clean", { text: 1 }), "INVALID_INPUT", "text"],
        [caller.call("text.clean", {}, { colour: "red" }), "INVALID_ARGUMENT", "colour"],
        [caller.call("text.clean", {}, { priority: "urgent" }), "INVALID_ARGUMENT", "priority"],
        [caller.call("text.clean", {}, { key: "no parent" }), "INVALID_ARGUMENT", "key"],
        [caller.call("text.clean", {}, { context: "nowhere" }), "NOT_FOUND", "nowhere"],
        [(await caller.task("unknown")).result(), "NOT_FOUND", "unknown"],
        [(await caller.task("unknown")).get(), "NOT_FOUND", "unknown"],
        [serve({ "reach.mine": echo }), "INVALID_ARGUMENT", "reach."],
      ];
      for (const [refused, reason, word] of refusals) {
        const message = expect.stringContaining(word);
        expect(await failureOf(refused)).toMatchObject({ reason, retryable: false, message });
      }
    },
  },
  {
    name: "a call gives up when no agent is live, and a submit waits for one",
    strict: true,
    async play({ caller, serve, expect }) {
      await (await serve({ echo })).close();
      const task = await caller.submit("echo", "kept");
      expect(await failureOf(caller.call("echo"))).toMatchObject({ reason: "NO_AGENT", retryable: true });
      await serve({ echo });
      expect(await task.result()).toBe("kept");
    },
  },
];
