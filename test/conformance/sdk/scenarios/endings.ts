// Cancelling, timeouts, declining and draining.
import { echo, failureOf, holding, latch, outcomesOf, type Scenario } from "../scenario.ts";

const timesOut = (name: string, options: object, reason: string, attempts: number): Scenario => ({
  name,
  async play({ caller, serve, expect }) {
    await serve({ hold: holding().handler });
    const task = await caller.submit("hold", null, { maxAttempts: 2, ...options });
    expect(await failureOf(task.result())).toMatchObject({ reason });
    expect(await outcomesOf(task)).toHaveLength(attempts);
  },
});

const cutShort = (delivery: string, idempotent: boolean, ending: string): Scenario => ({
  name: `a drain's deadline hands back a task that is ${delivery}${idempotent ? " and idempotent" : ""}: ${ending}`,
  async play({ caller, serve, expect }) {
    const { started, handler } = holding();
    const agent = await serve({ work: { handler, idempotent } });
    const task = await caller.submit("work", null, { delivery, maxAttempts: 1 });
    const { aborted } = await started;
    await serve({ work: { handler: () => "run again", idempotent } });
    await agent.close({ timeoutMs: 0 });
    expect(await aborted).toMatchObject({ reason: "CANCELED" });
    expect(await task.result().catch(({ reason }) => reason)).toBe(ending);
  },
});

export const endings: Scenario[] = [
  {
    name: "a cancel aborts the handler, which can then start nothing",
    async play({ caller, serve, expect }) {
      const { started, handler } = holding();
      await serve({ hold: handler, echo });
      const task = await caller.submit("hold");
      const running = await started;
      expect(await task.cancel("不要了")).toBe("canceled");
      const canceled = { reason: "CANCELED", message: expect.stringContaining("不要了") };
      expect(await running.aborted).toMatchObject(canceled);
      expect(await failureOf(task.result())).toMatchObject(canceled);
      expect(await failureOf(running.call("echo"))).toMatchObject(canceled);
    },
  },
  {
    name: "a cancel changes no task that has ended",
    async play({ caller, serve, expect }) {
      await serve({ echo });
      const task = await caller.submit("echo", 1);
      await task.result();
      expect([await task.cancel("late"), await task.result()]).toEqual(["succeeded", 1]);
    },
  },
  {
    name: "giving up a call cancels its task",
    givesUp: "caller",
    async play({ caller, serve, expect }) {
      const { started, handler } = holding();
      await serve({ hold: handler });
      const call = caller.call("hold", null, { mayGiveUp: true });
      const { aborted } = await started;
      call.giveUp();
      expect(await failureOf(call)).toMatchObject({ gaveUp: true });
      expect(await aborted).toMatchObject({ reason: "CANCELED" });
    },
  },
  {
    name: "giving up a wait, or a duplicate call, leaves the task running",
    givesUp: "caller",
    async play({ caller, serve, expect }) {
      const go = latch();
      await serve({ slow: () => go, echo });
      const task = await caller.submit("slow", null, { idempotencyKey: "k" });
      const waits = [
        task.result({ mayGiveUp: true }),
        caller.call("slow", null, { idempotencyKey: "k", mayGiveUp: true }),
      ];
      await caller.call("echo");
      for (const wait of waits) {
        wait.giveUp();
        expect(await failureOf(wait)).toMatchObject({ gaveUp: true });
      }
      await caller.call("echo");
      go.open("finished");
      expect(await task.result()).toBe("finished");
    },
  },
  timesOut("an attempt that times out is retried", { timeoutMs: 200 }, "TIMED_OUT", 2),
  timesOut("so is one that is idle", { idleTimeoutMs: 200 }, "TIMED_OUT", 2),
  timesOut("but not if it is exactly once", { timeoutMs: 200, delivery: "exactly_once" }, "OUTCOME_UNKNOWN", 1),
  timesOut(
    "a total timeout ends a task that is still waiting",
    { totalTimeoutMs: 200, delayMs: 60_000 },
    "TIMED_OUT",
    0,
  ),
  {
    name: "a declined task goes to another instance, and spends no attempt",
    async play({ caller, serve, expect }) {
      const declined = latch();
      await serve({ work: (_, task) => task.decline("too far").finally(declined.open) });
      const task = await caller.submit("work", null, { maxAttempts: 1 });
      await declined;
      await serve({ work: () => "taken" }, { on: caller });
      expect(await task.result()).toBe("taken");
      expect(await outcomesOf(task)).toEqual(["declined", "succeeded"]);
    },
  },
  {
    name: "a draining agent finishes what it has, and takes no more",
    async play({ caller, serve, judge, expect }) {
      const [started, go] = [latch(), latch()];
      const agent = await serve({ slow: () => started.open() ?? go });
      const first = await caller.submit("slow");
      await started;
      const closed = agent.close();
      await expect.poll(() => judge.agents()).toMatchObject([{ status: "draining" }]);
      const second = await caller.submit("slow");
      go.open("finished");
      await closed;
      expect([await first.result(), await outcomesOf(second)]).toEqual(["finished", []]);
    },
  },
  {
    name: "an agent that an operator drains leaves",
    strict: true,
    async play({ serve, judge, expect }) {
      const { id } = await serve({ echo });
      await judge.drain(id);
      await expect.poll(() => judge.agents()).toMatchObject([{ id, status: "gone" }]);
    },
  },
  cutShort("at_least_once", false, "run again"),
  cutShort("at_most_once", false, "AGENT_LOST"),
  cutShort("exactly_once", false, "OUTCOME_UNKNOWN"),
  cutShort("exactly_once", true, "run again"),
];
