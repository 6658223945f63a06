import { setTimeout as sleep } from "node:timers/promises";
import { echo, eventsOf, failureOf, holding, latch, outcomesOf, type Scenario } from "../scenario.ts";
import { strictLimits } from "../stage.ts";

export const connections: Scenario[] = [
  {
    name: "with no router, connecting fails; with one among several, it succeeds",
    async play({ connect, proxy, url, serve, expect }) {
      const dead = await proxy();
      await dead.close();
      expect(await failureOf(connect("caller", { url: dead.url }))).toMatchObject({
        reason: "UNAVAILABLE",
        retryable: true,
      });
      await serve({ echo }, { on: await connect("agent", { url: `${dead.url},${url}` }) });
      expect(await (await connect("caller", { url: `${dead.url},${url}` })).call("echo", 1)).toBe(1);
    },
  },
  {
    name: "an agent keeps its attempt through a break, and resends its events and its result",
    async play({ caller, connect, proxy, serve, expect }) {
      const network = await proxy();
      const [began, go, returned] = [latch(), latch(), latch()];
      async function talk(_, task) {
        await task.emit("before");
        began.open();
        await go;
        await task.emit("during");
        await task.usage({ inputTokens: 5 });
        returned.open();
        return "after";
      }
      await serve({ talk }, { on: await connect("agent", { url: network.url }) });
      const task = await caller.submit("talk", null, { delivery: "at_most_once" });
      await began;
      network.freeze("existing");
      go.open();
      await returned;
      await task.get();
      network.cut();
      expect(await task.result()).toBe("after");
      const deltas = (await eventsOf(task.watch())).filter(({ type }) => type === "delta");
      expect(deltas.map(({ data }) => data)).toEqual(["before", "during"]);
      expect((await task.get()).usage).toMatchObject({ inputTokens: 5 });
    },
  },
  {
    name: "a caller resends a submit whose answer was lost, and the task runs once",
    async play({ connect, proxy, serve, judge, expect }) {
      const network = await proxy();
      const began = latch();
      await serve({ work: () => began.open() ?? "done" });
      const caller = await connect("caller", { url: network.url });
      network.loseRepliesFrom(/unanswered/);
      const call = caller.call("work", "unanswered");
      await began;
      network.cut();
      expect(await call).toBe("done");
      expect((await judge.tasks()).tasks).toHaveLength(1);
    },
  },
  {
    name: "a stream goes on after a break, with each event once",
    async play({ connect, proxy, serve, expect }) {
      const network = await proxy();
      const go = latch();
      await serve({ talk: (_, task) => task.emit(1).then(() => go.then(() => task.emit(2))) });
      const stream = await (await connect("caller", { url: network.url })).stream("talk");
      while ((await stream.next()).value.type !== "delta");
      network.cut();
      go.open();
      expect((await eventsOf(stream)).map(({ data }) => data.state ?? data)).toEqual([2, "succeeded"]);
    },
  },
  {
    name: "a handler outlasts a lease; an agent that falls silent loses its attempt, and comes back",
    strict: true,
    async play({ caller, connect, proxy, serve, expect }) {
      const network = await proxy();
      const { started, handler } = holding();
      await serve({ slow: () => sleep(strictLimits.leaseMs + strictLimits.heartbeatMs, "done") });
      await serve({ hold: handler, echo }, { name: "cut-off", on: await connect("agent", { url: network.url }) });
      const once = { delivery: "at_most_once" };
      const [slow, lost] = [await caller.submit("slow", null, once), await caller.submit("hold", null, once)];
      const { aborted } = await started;
      network.freeze();
      expect(await failureOf(lost.result())).toMatchObject({ reason: "AGENT_LOST" });
      network.thaw("new");
      network.cut();
      await aborted;
      expect(await (await caller.submit("echo", "back")).result()).toBe("back");
      expect([await slow.result(), await outcomesOf(slow)]).toEqual(["done", ["succeeded"]]);
    },
  },
  {
    name: "closing a connection ends its waits, and not their tasks",
    async play({ caller, serve, judge, expect }) {
      const [began, go] = [latch(), latch()];
      await serve({ slow: (_, task) => began.open(task.id) ?? go });
      const call = caller.call("slow");
      await began;
      await caller.close();
      expect(await failureOf(call)).toMatchObject({ reason: "CANCELED" });
      expect(await failureOf(caller.call("slow"))).toMatchObject({ reason: "CANCELED" });
      go.open("finished");
      expect(await judge.task(await began).result()).toBe("finished");
    },
  },
];
