import {
  childId,
  defaultKey,
  echo,
  eventsOf,
  failureOf,
  holding,
  outcomesOf,
  permanent,
  type Scenario,
  sha256,
} from "../scenario.ts";

const ownId = (_, task) => task.id;

export const children: Scenario[] = [
  {
    name: "a child's id follows from its key, and it inherits its parent's trace, labels and project",
    async play({ caller, serve, judge, expect }) {
      await serve({ parent: (_, task) => task.call("id", null, { key: "第一/1" }), id: ownId });
      const inherited = { labels: { order: "1" }, project: "spring" };
      const parent = await caller.submit("parent", null, inherited);
      expect(await parent.result()).toBe(childId(parent.id, "第一/1"));
      const { traceId } = await parent.get();
      const child = await judge.task(await parent.result()).get();
      expect(child).toMatchObject({
        ...inherited,
        traceId,
        parentId: parent.id,
        hops: 1,
        caller: "worker",
        key: "第一/1",
      });
    },
  },
  {
    name: "a default key follows from the call, and from how many like it came before",
    async play({ caller, serve, expect }) {
      const input = { z: [1, 2.5, true, null], a: '潮 👩‍🔬 "\n\u0001\u007f\u2028<' };
      const narrowed = { agent: "worker", agentTags: ["b", "ｚ", "😀", "a", "b"], version: "*", project: "p" };
      async function parent(_, task) {
        const ids = [await task.call("id", input), await task.call("id", input, { priority: "low" })];
        ids.push(await task.call("id", input, narrowed));
        return [...ids, await task.step("inner", () => task.call("id", input))];
      }
      await serve({ parent, id: ownId }, { tags: ["a", "b", "ｚ", "😀"] });
      const task = await caller.submit("parent");
      const keys = [
        defaultKey("id", input, 1),
        defaultKey("id", input, 2),
        defaultKey("id", input, 1, { ...narrowed, agentTags: ["a", "b", "😀", "ｚ"] }),
        defaultKey("id", input, `1@${sha256("inner").slice(0, 32)}`),
      ];
      expect(await task.result()).toEqual(keys.map((key) => childId(task.id, key)));
    },
  },
  {
    name: "a call on the connection is a child too, unless it is detached",
    async play({ caller, host, serve, judge, expect }) {
      await serve({
        parent: async () => [await host.call("id"), await host.call("id", null, { detached: true })],
        id: ownId,
      });
      const parent = await caller.submit("parent");
      const tasks = await Promise.all((await parent.result()).map((id) => judge.task(id).get()));
      expect(tasks.map(({ parentId }) => parentId)).toEqual([parent.id, undefined]);
    },
  },
  {
    name: "so are a stream, and the items of a submitMany",
    async play({ caller, host, serve, expect }) {
      async function parent() {
        const streamed = (await eventsOf(host.stream("id", 1))).at(-1).data.output;
        const items = await host.submitMany([
          { capability: "id", key: "named" },
          { capability: "id", input: 1 },
        ]);
        return [streamed, await items[0].result(), await items[1].result()];
      }
      await serve({ parent, id: ownId }, { concurrency: 1 });
      const task = await caller.submit("parent");
      const keys = [defaultKey("id", 1, 1), "named", defaultKey("id", 1, 2)];
      expect(await task.result()).toEqual(keys.map((key) => childId(task.id, key)));
    },
  },
  {
    name: "a chain that is too deep fails with every link as a cause",
    async play({ caller, serve, expect }) {
      await serve({ down: (n, task) => task.call("down", n + 1) });
      const [error, reasons] = [await failureOf(caller.call("down", 0)), []];
      for (let link = error; link; link = link.cause) reasons.push(link.reason);
      expect(reasons).toEqual([...Array(9).fill("HANDLER_FAILED"), "HOP_LIMIT"]);
      expect(error.message.split("a child task failed")).toHaveLength(2);
    },
  },
  {
    name: "a handler that waits frees its slot",
    async play({ caller, serve, expect }) {
      await serve(
        { down: async (n, task) => (n === 0 ? 0 : 1 + (await task.call("down", n - 1))) },
        { concurrency: 1 },
      );
      expect(await caller.call("down", 3)).toBe(3);
    },
  },
  {
    name: "a child's failure fails its parent at once, as its cause",
    async play({ caller, serve, expect }) {
      const fail = () => Promise.reject(new Error("deep"));
      await serve({ parent: (_, task) => task.call("fail", null, { maxAttempts: 1 }), fail });
      const parent = await caller.submit("parent");
      const error = await failureOf(parent.result());
      expect(await outcomesOf(parent)).toEqual(["failed"]);
      expect(error).toMatchObject({
        reason: "HANDLER_FAILED",
        message: "a child task failed: deep",
        cause: { reason: "HANDLER_FAILED", message: "deep", taskId: childId(parent.id, defaultKey("fail", null, 1)) },
      });
    },
  },
  {
    name: "one key with two inputs is a conflict",
    async play({ caller, serve, expect }) {
      async function parent(_, task) {
        await task.call("echo", 1, { key: "k" });
        return (await failureOf(task.call("echo", 2, { key: "k" }))).reason;
      }
      await serve({ parent, echo });
      expect(await caller.call("parent")).toBe("IDEMPOTENCY_CONFLICT");
    },
  },
  {
    name: "a child that is unfinished when its parent ends is canceled",
    async play({ caller, serve, expect }) {
      const { started, handler } = holding();
      await serve({ hold: handler, parent: (_, task) => task.submit("hold").then(() => started.then(() => null)) });
      await caller.call("parent");
      expect(await (await started).aborted).toMatchObject({ reason: "CANCELED" });
    },
  },
  {
    name: "a handler that gives up a child cancels it, and goes on",
    givesUp: "agent",
    async play({ caller, serve, expect }) {
      const { started, handler } = holding();
      async function parent(_, task) {
        const call = task.call("hold", null, { mayGiveUp: true });
        const { aborted } = await started;
        call.giveUp();
        return (await aborted).reason;
      }
      await serve({ hold: handler, parent });
      expect(await caller.call("parent")).toBe("CANCELED");
    },
  },
  {
    name: "when a tree is run again, a child has the request id that it had the first time",
    async play({ caller, serve, judge, expect }) {
      const seen = [];
      const pay = (_, task) => (seen.push(task.requestId) === 1 ? Promise.reject(permanent("declined")) : task.id);
      await serve({ parent: (_, task) => task.call("pay", null, { key: "pay" }), pay });
      const { taskId } = await failureOf(caller.call("parent"));
      const again = await judge.retry(taskId);
      expect(await again.result()).toBe(childId(again.id, "pay"));
      expect(seen).toEqual([childId(taskId, "pay"), childId(taskId, "pay")]);
    },
  },
];
