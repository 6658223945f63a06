import { randomUUID } from "node:crypto";
import { HistoryService } from "@agent-reach/protocol/history";
import { connect, type Mesh, PermanentError } from "agent-reach";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";

let running: Awaited<ReturnType<typeof startTestMesh>>;
/** Both in the test's own namespace, on different routers. */
let caller: Mesh;
let worker: Mesh;

beforeAll(async () => {
  running = await startTestMesh({ routers: 2 });
});
afterAll(() => running?.close());
beforeEach(async () => {
  const namespace = randomUUID();
  [caller, worker] = await Promise.all(running.urls.map((url) => connect({ url, namespace, identity: "小李" })));
  return () => Promise.all([caller.close(), worker.close()]);
});

const reasonOf = (call: Promise<unknown>) =>
  call.then(
    () => "none",
    (error) => error.reason,
  );

describe("entries", () => {
  test("one that is written through a router reads the same through another", async () => {
    const given = {
      type: "目标",
      content: { 问题: "比较报价 😀\u0000", n: [1.5, null] },
      summary: "摘要",
      tags: ["采购"],
    };
    const entry = await caller.context.write(given);
    expect(entry).toEqual({
      ...given,
      id: entry.id,
      parents: [],
      author: "小李",
      retention: "permanent",
      createdAt: expect.any(Date),
    });
    expect(await worker.context.get(entry.id)).toEqual(entry);
  });

  test("a chain has each ancestor once, oldest first, and nothing else", async () => {
    const write = (content, ...parents) => caller.context.write({ content, parents: parents.map(({ id }) => id) });
    const goal = await write("goal");
    const left = await write("left", goal);
    await write("aside", goal);
    const right = await write("right", goal);
    const report = await write("report", right, left);
    await write("feedback", report);
    expect(report.parents).toEqual([right.id, left.id]);
    expect(await worker.context.chain(report.id)).toEqual([goal, left, right, report]);
  });

  test("writes made at once are each stored or refused on their own, in order", async () => {
    const ids = Array.from({ length: 1_500 }, (_, n) => `e${n}`);
    const writes = ids.map((id, n) => caller.context.write({ id, parents: ids.slice(Math.max(n - 1, 0), n) }));
    const [refused] = await Promise.all([reasonOf(caller.context.write({ parents: ["absent"] })), ...writes]);
    expect(refused).toBe("NOT_FOUND");
    const below = await worker.context.descendants("e0", { content: false });
    expect(below.map(({ id, content }) => [id, content])).toEqual(ids.slice(1).map((id) => [id, undefined]));
  });

  test("one too large for a message fails alone, by its limit", async () => {
    const parents = Array.from({ length: 70_000 }, (_, n) => `${n}`.padEnd(64, "-"));
    const writes = [{ summary: "x".repeat(5_000_000) }, { parents }, {}].map((entry) => caller.context.write(entry));
    expect(await Promise.allSettled(writes)).toMatchObject([
      { reason: { reason: "TOO_LARGE", message: expect.stringMatching(/summary is 5000000 bytes.*4096/) } },
      { reason: { reason: "TOO_LARGE", message: expect.stringMatching(/70000 parents.*1000/) } },
      { status: "fulfilled" },
    ]);
  });

  test("a repeat by a writer that cannot read the entry is answered as the first write was", async () => {
    const nobody = await connect({ url: running.urls, namespace: caller.namespace });
    onTestFinished(() => nobody.close());
    const entry = { id: "tip", content: 1, project: "p", visibleTo: ["auditor"] };
    const [first, repeat] = [await nobody.context.write(entry), await nobody.context.write(entry)];
    expect(repeat).toEqual({ ...first, createdAt: expect.any(Date) });
    expect(Math.abs(repeat.createdAt - first.createdAt)).toBeLessThan(600_000);
  });

  test("a misspelt type is stored, with a warning", async () => {
    const warnings = [];
    const entry = await caller.context.write({ type: "task-goal" }, { onWarning: (text) => warnings.push(text) });
    expect([entry.type, warnings]).toEqual(["task-goal", [expect.stringContaining('misspelt "task_goal"')]]);
  });

  test("a chain far larger than a message comes whole", async () => {
    const ids = [];
    for (let n = 0; n < 12; n++) {
      ids.push((await caller.context.write({ content: "字".repeat(170_000), parents: ids.slice(-1) })).id);
    }
    const chain = await worker.context.chain(ids.at(-1));
    expect(chain.map(({ id, content }) => [id, content.length])).toEqual(ids.map((id) => [id, 170_000]));
  });

  test("an id that the namespace lacks is named as not found", async () => {
    const stranger = await connect({ url: running.urls, namespace: randomUUID() });
    onTestFinished(() => stranger.close());
    for (const id of ["no-such-entry", (await stranger.context.write({})).id]) {
      const notFound = { reason: "NOT_FOUND", message: expect.stringContaining(id) };
      await expect(caller.context.get(id)).rejects.toMatchObject(notFound);
      await expect(caller.context.chain(id)).rejects.toMatchObject(notFound);
      await expect(caller.context.write({ parents: [id] })).rejects.toMatchObject(notFound);
    }
  });
});

describe("in a handler", () => {
  test("task.context is the task's entry, and what it writes is signed with its agent, task and trace", async () => {
    await worker.serve({
      name: "分析员",
      capabilities: {
        analyse: async (_, task) => {
          const entry = await worker.context.write({ content: task.context.content, parents: [task.context.id] });
          return entry.id;
        },
      },
    });
    const goal = await caller.context.write({ type: "task_goal", content: { 目标: 1 } });
    const handle = await caller.submit("analyse", null, { context: goal.id });
    const chain = await caller.context.chain(await handle.result());
    const { traceId, contextId } = await handle.get();
    expect(contextId).toBe(goal.id);
    expect(traceId).toMatch(/^[0-9a-f]{32}$/);
    expect(chain).toMatchObject([goal, { content: { 目标: 1 }, author: "分析员", taskId: handle.id, traceId }]);
  });

  test("a child has its parent's entry, unless it is given another or none", async () => {
    const [goal, other] = await Promise.all(["goal", "other"].map((content) => caller.context.write({ content })));
    await worker.serve({
      name: "reader",
      capabilities: {
        read: async (_, task) => task.context?.content ?? "nothing",
        ask: (_, task) =>
          Promise.all([undefined, other.id, null].map((context, n) => task.call("read", n, { context }))),
      },
    });
    expect(await caller.call("ask", null, { context: goal.id })).toEqual(["goal", "other", "nothing"]);
  });

  test("lineage and project cost the handler's author nothing", async () => {
    const write = (content) => worker.context.write({ content });
    await worker.serve({
      name: "team",
      capabilities: {
        check: async (_, task) => [task.project, (await write(`checked ${task.context.content}`)).id],
        lead: async (_, task) => {
          await write("plan");
          const checks = await Promise.all(
            ["left", "right"].map((side) => write(side).then(() => task.call("check", side))),
          );
          return { checks, report: (await write("report")).id };
        },
      },
    });
    const goal = await caller.context.write({ content: "goal" });
    const { checks, report } = await caller.call("lead", null, { context: goal.id, project: "项目 1" });
    const contents = async (id) => (await caller.context.chain(id)).map(({ content }) => content);
    const lineage = ["checked left", "checked right", "goal", "left", "plan", "report", "right"];
    expect((await contents(report)).sort()).toEqual(lineage);
    expect(await contents(checks[0][1])).toEqual(["goal", "plan", "left", "checked left"]);
    expect(await contents(checks[1][1])).toEqual(["goal", "plan", "right", "checked right"]);
    expect(checks.map(([project]) => project)).toEqual(["项目 1", "项目 1"]);
    expect((await caller.context.descendants(goal.id)).map(({ project }) => project)).toEqual(Array(6).fill("项目 1"));
  });

  test("a write builds on what the children that it awaited wrote, at any depth, and on no other task's", async () => {
    const write = async (content) => (await worker.context.write({ content })).id;
    await worker.serve({
      name: "team",
      capabilities: {
        note: write,
        relay: (content, task) => task.call("note", content),
        async lead(_, task) {
          await task.call("relay", "grandchild");
          await (await task.submit("note", "submitted")).result();
          for await (const _event of worker.stream("note", "streamed"));
          await task.call("note", "detached", { detached: true });
          return write("report");
        },
      },
    });
    const chain = await caller.context.chain(await caller.call("lead"));
    expect(chain.map(({ content }) => content)).toEqual(["grandchild", "submitted", "streamed", "report"]);
  });

  test("a task with no project has its entry's, unless that has an audience", async () => {
    const project = (_, task) => task.project ?? "none";
    const ask = (context, task) => Promise.all([context, null].map((context) => task.call("project", 1, { context })));
    await worker.serve({ name: "team", capabilities: { project, ask } });
    const entries = [{ project: "a" }, { project: "b" }, { project: "secret", visibleTo: [] }];
    const [a, b, hidden] = await Promise.all(entries.map((entry) => caller.context.write(entry)));
    expect(await caller.call("ask", b.id, { context: a.id })).toEqual(["a", "a"]);
    expect(await caller.call("project", null, { context: a.id, project: "own" })).toBe("own");
    expect(await caller.call("project", null, { context: hidden.id })).toBe("none");
  });

  test("a write that a handler tries again is still the one that its next attempt makes", async () => {
    const write = () => worker.context.write({ content: "finding", parents: ["late"] });
    const seen = [];
    async function insist(_, { attempt }) {
      if (attempt === 1) seen.push(await reasonOf(write()));
      await caller.context.write({ id: "late" }, { detached: true });
      seen.push((await write()).id);
      if (attempt === 1) throw new Error("crash");
    }
    await worker.serve({ name: "insistent", capabilities: { insist } });
    await caller.call("insist", null, { backoffMs: 0 });
    expect(seen).toEqual(["NOT_FOUND", seen[1], seen[1]]);
  });

  test("a retried handler doubles no entry, in whatever order it writes them", async () => {
    const runs = [];
    async function flaky(_, { attempt }) {
      const order = attempt === 1 ? ["a", "b", "b"] : ["b", "b", "a"];
      const written = [];
      for (const content of order) written.push(await worker.context.write({ content }));
      written.push(await worker.context.write({ content: `words of attempt ${attempt}`, key: "draft" }));
      runs.push(written);
      if (attempt === 1) throw new Error("crash");
      return reasonOf(worker.context.write({ content: "other words", key: "draft" }));
    }
    await worker.serve({ name: "flaky", capabilities: { flaky } });
    const goal = await caller.context.write({});
    expect(await caller.call("flaky", null, { context: goal.id, backoffMs: 0 })).toBe("IDEMPOTENCY_CONFLICT");
    const [a, b1, b2, draft] = runs[0];
    expect(runs[1]).toEqual([b1, b2, a, draft]);
    expect(await caller.context.descendants(goal.id)).toEqual(runs[0]);
  });

  test("a write that is refused leaves its key free", async () => {
    async function mend() {
      const refused = await reasonOf(worker.context.write({ key: "k", parents: ["absent"] }));
      return [refused, await reasonOf(worker.context.write({ key: "k" }))];
    }
    await worker.serve({ name: "mender", capabilities: { mend } });
    expect(await caller.call("mend", null)).toEqual(["NOT_FOUND", "none"]);
  });

  test("a retried handler rejoins the child of each project, in whatever order it calls them", async () => {
    async function lead(_, { attempt, call }) {
      const projects = attempt === 1 ? ["a", "b"] : ["b", "a"];
      const answers = await Promise.all(projects.map((project) => call("where", null, { project })));
      if (attempt === 1) throw new Error("crash");
      return answers;
    }
    await worker.serve({ name: "team", capabilities: { lead, where: (_, task) => task.project } });
    expect(await caller.call("lead", null, { backoffMs: 0 })).toEqual(["b", "a"]);
  });

  test("a handler sees what its agent may, whatever its connection's identity", async () => {
    const look = async (_, { context }) => [context, await reasonOf(worker.context.get(context.id))];
    await Promise.all(["auditor", "intern"].map((name) => worker.serve({ name, capabilities: { look } })));
    const { id } = await caller.context.write({ content: "salaries", visibleTo: ["auditor"] });
    const seenBy = (agent) => caller.call("look", null, { agent, context: id });
    expect(await seenBy("auditor")).toMatchObject([{ content: "salaries" }, "none"]);
    expect(await seenBy("intern")).toEqual([{ id, parents: [], hidden: true }, "PERMISSION_DENIED"]);
  });

  test("a task whose entry does not exist fails by name, and its handler never runs", async () => {
    let runs = 0;
    await worker.serve({ name: "reader", capabilities: { read: async () => ++runs } });
    const failure = { reason: "NOT_FOUND", message: expect.stringContaining("no-such-entry") };
    await expect(caller.call("read", null, { context: "no-such-entry" })).rejects.toMatchObject(failure);
    expect(runs).toBe(0);
  });

  test("an attempt that was canceled can write no more", async () => {
    let late: Promise<string> | undefined;
    const overstay = async (_, { id, signal }) => {
      await caller.task(id).cancel();
      if (!signal.aborted) await new Promise((aborted) => signal.addEventListener("abort", aborted));
      late = reasonOf(worker.context.write({ content: "too late" }));
    };
    await worker.serve({ name: "slow", capabilities: { overstay } });
    await caller.submit("overstay", null);
    await expect.poll(() => late).toBe("CANCELED");
  });
});

describe("while the hub is down", () => {
  async function stopHub() {
    await running.stopHub();
    onTestFinished(startHub);
  }
  async function startHub() {
    await running.startHub();
    for (const url of running.urls) {
      const probe = await connect({ url });
      await expect.poll(() => reasonOf(probe.context.get("no-such-entry"))).toBe("NOT_FOUND");
      await probe.close();
    }
  }

  test("context is unavailable and work goes on; a task that carries or writes an entry waits for it", async () => {
    await worker.serve({
      name: "reader",
      capabilities: {
        read: async (input, task) => task.context?.content ?? input,
        write: async (content) => (await worker.context.write({ content })).content,
      },
    });
    const { id } = await caller.context.write({ content: "kept" });
    await stopHub();
    const waiting = await caller.submit("read", null, { context: id });
    const writing = await caller.submit("write", "noted", { maxAttempts: 1 });
    const { context } = caller;
    const calls = [context.get(id), context.chain(id), context.write({}), caller.task("no-such-task").get()];
    expect(await Promise.all(calls.map(reasonOf))).toEqual(Array(4).fill("UNAVAILABLE"));
    expect(await caller.call("read", "plain")).toBe("plain");
    await startHub();
    expect(await waiting.result()).toBe("kept");
    expect(await writing.result()).toBe("noted");
  });

  test("a handler that is fetching a content waits for it, where a program gives up", async () => {
    const { id } = await caller.context.write({ content: "x".repeat(600_000) });
    const unreadBy = async (mesh) => {
      for await (const { content } of mesh.context.walk(id)) return content;
    };
    const outside = await unreadBy(caller);
    async function fetch() {
      const unread = await unreadBy(worker);
      await running.stopHub();
      return (await unread.json()).length;
    }
    await worker.serve({ name: "fetcher", capabilities: { fetch } });
    const length = caller.call("fetch", null, { maxAttempts: 1 });
    await expect.poll(() => reasonOf(caller.context.get("no-such-entry"))).toBe("UNAVAILABLE");
    const givenUp = await reasonOf(outside.json());
    await startHub();
    expect([givenUp, await length]).toEqual(["UNAVAILABLE", 600_002]);
  });

  test("final tasks stay with the routers, and read the same once they have moved to history", async () => {
    await worker.serve({
      name: "翻译",
      capabilities: {
        translate: async (input) => {
          if (input === "bad") throw new PermanentError("不行", { code: "E_BAD", details: { at: 1 } });
          return { 译文: input };
        },
      },
    });
    await stopHub();
    const labels = { 订单: "123" };
    const handles = await Promise.all(["你好", "bad"].map((input) => caller.submit("translate", input, { labels })));
    const reads = () =>
      Promise.all(handles.map(async (handle) => [await handle.result().catch((error) => error), await handle.get()]));
    const before = await reads();
    expect(before).toMatchObject([
      [{ 译文: "你好" }, { state: "succeeded", input: "你好", agent: "翻译", labels }],
      [{ code: "E_BAD" }, { state: "failed", error: { details: { at: 1 } } }],
    ]);

    await startHub();
    const principal = { namespace: caller.namespace, identity: "test" };
    const archived = async () => (await running.hub.unary(HistoryService.method.searchTasks, {}, { principal })).tasks;
    await expect.poll(archived).toHaveLength(2);
    // That reading them now needs the hub shows that the routers have let them go.
    await running.stopHub();
    const reasons = () => Promise.all(handles.map((handle) => reasonOf(handle.get())));
    await expect.poll(reasons).toEqual(["UNAVAILABLE", "UNAVAILABLE"]);
    await startHub();

    expect(await reads()).toEqual(before);
    const listed = before.map(([, task]) => ({ ...task, input: undefined, output: undefined }));
    expect((await worker.tasks({ labels })).tasks).toEqual(listed.toReversed());
  });
});
