import { test } from "vitest";
import { heldHandler, jsonOf, post, refusalOf } from "./client.ts";
import type { Scene } from "./scene.ts";

export function testResources(scene: Scene) {
  test("agents, capabilities and tasks are listed by their filters, and a task is canceled", async (t) => {
    const { admin, fetch } = await scene.namespace(t);
    await admin.serve({ name: "a", tags: ["eu", "gpu"], capabilities: { "看/图": heldHandler().handler } });
    await admin.serve({ name: "b", tags: ["eu"], capabilities: { echo: (input) => input } });
    const listed = async (path, member, field = "name") => (await jsonOf(fetch(path)))[member].map((one) => one[field]);
    t.expect(await listed("/v1/agents?status=idle", "agents")).toEqual(["a", "b"]);
    t.expect(await listed("/v1/agents?tag=eu&tag=gpu", "agents")).toEqual(["a"]);
    t.expect(await listed("/v1/capabilities", "capabilities")).toEqual(["echo", "看/图"]);
    t.expect(await listed("/v1/capabilities/看%2F图", "capabilities", "agent")).toEqual(["a"]);

    const held = await admin.submit("看/图", null, { labels: { sum: "1+1=2" } });
    const ended = await admin.submit("echo", 1);
    await ended.result();
    t.expect(await listed("/v1/tasks?label=sum=1%2B1=2", "tasks", "id")).toEqual([held.id]);
    t.expect(await listed("/v1/tasks?state=succeeded&state=failed", "tasks", "id")).toEqual([ended.id]);
    const { next } = await jsonOf(fetch("/v1/tasks?limit=1"));
    t.expect(await listed(`/v1/tasks?page=${encodeURIComponent(next)}`, "tasks", "id")).toEqual([held.id]);
    t.expect(await jsonOf(fetch(`/v1/tasks/${ended.id}?payloads=false`))).not.toHaveProperty("output");

    const cancel = ({ id }, body?) => fetch(`/v1/tasks/${id}/cancel`, post(body));
    t.expect(await refusalOf(cancel(held, { why: "late" }))).toBe("400 INVALID_ARGUMENT");
    t.expect(await jsonOf(cancel(held, { reason: "too late" }))).toEqual({ id: held.id, state: "canceled" });
    t.expect(await jsonOf(cancel(ended))).toEqual({ id: ended.id, state: "succeeded" });
    t.expect(await jsonOf(fetch(`/v1/tasks/${held.id}/result`))).toMatchObject({
      status: 410,
      detail: t.expect.stringContaining("too late"),
    });

    for (const query of ["stat=failed", "state=over", "limit=0", "limit=1&limit=2", "label=sum", "constructor=1"]) {
      t.expect(await refusalOf(fetch(`/v1/tasks?${query}`)), query).toBe("400 INVALID_ARGUMENT");
    }
    for (const path of ["", "/result", "/events"])
      t.expect(await refusalOf(fetch(`/v1/tasks/none${path}`))).toBe("404 NOT_FOUND");
    t.expect(await refusalOf(fetch("/v1/capabilities/none"))).toBe("404 UNKNOWN_CAPABILITY");
  });

  test("find ranks what the caller may call, and in a handler what its task may", async (t) => {
    const { admin, as } = await scene.namespace(t);
    const [input, handler] = [{ type: "string" }, () => null];
    const capabilities = {
      "parcel.track": { description: "Says where a parcel is", input, confidence: 0, handler },
      "parcel.send": { description: "Ships a parcel", handler },
      look: async (text) => (await admin.find(text)).map(({ capability }) => capability),
    };
    await admin.serve({ name: "post", capabilities });
    const { fetch } = await as("shop", { call: ["parcel.track"] });
    t.expect(await jsonOf(fetch("/v1/find?query=parcel"))).toMatchObject({
      matches: [{ capability: "parcel.track", score: t.expect.any(Number), inputSchema: input, confidence: 0 }],
      hybrid: false,
    });
    t.expect((await jsonOf(fetch("/v1/find?query=parcel&except=parcel.*"))).matches).toEqual([]);
    for (const query of ["", "query=+", "query=a&limit=101"]) {
      t.expect(await refusalOf(fetch(`/v1/find?${query}`)), query).toBe("400 INVALID_ARGUMENT");
    }
    t.expect(await admin.call("look", "parcel", { allow: ["parcel.send"] })).toEqual(["parcel.send"]);
    t.expect(await admin.find("parcel", { only: [] })).toEqual([]);
  });

  test("a task has its session, and its one score shows in its agent's profile", async (t) => {
    const { admin, fetch } = await scene.namespace(t);
    await admin.serve({ name: "a", version: "1.2.0", capabilities: { chat: (_, task) => task.session } });
    const called = await fetch("/v1/call/chat", post(null, { "reach-options": '{"session":"s 1"}' }));
    const id = called.headers.get("reach-task-id");
    t.expect(await called.json()).toBe("s 1");
    t.expect(await jsonOf(fetch(`/v1/tasks/${id}`))).toMatchObject({
      session: "s 1",
      attempts: [{ agentVersion: "1.2.0" }],
    });

    const rate = (body) => fetch(`/v1/tasks/${id}/feedback`, post(body));
    for (const body of [undefined, {}, { score: 2 }, { score: "1" }, { score: 1, why: "" }]) {
      t.expect(await refusalOf(rate(body))).toBe("400 INVALID_ARGUMENT");
    }
    t.expect(await jsonOf(rate({ score: 0 }))).toEqual({ id, score: 0, agent: "a", agentVersion: "1.2.0" });
    t.expect(await refusalOf(rate({ score: 1 }))).toBe("409 IDEMPOTENCY_CONFLICT");
    await t.expect
      .poll(() => jsonOf(fetch("/v1/profiles?capability=chat")))
      .toMatchObject({ profiles: [{ agent: "a", agentVersion: "1.2.0", feedback: 0, verified: false }] });
    t.expect(await jsonOf(fetch("/v1/profiles?agent=b"))).toEqual({ profiles: [] });
  });

  test("context is written as it came, read, walked, searched, assembled and erased", async (t) => {
    const { admin, fetch } = await scene.namespace(t);
    const content = '{"content": [18446744073709551617, 1.0], "text": "harbour, }"}';
    const written = await fetch(
      "/v1/context",
      post(`{"type":"task_goal", "c\\u006fntent" : ${content} ,"tags":["content"]}`),
    );
    const goal = await written.json();
    t.expect([written.status, goal]).toMatchObject([201, { type: "task_goal", tags: ["content"], author: "admin" }]);
    const file = await admin.context.write({ content: Buffer.from("hi"), parents: [goal.id] });
    const path = `/v1/context/${goal.id}`;

    for (const read of [written.headers.get("location"), `/v1/context/${file.id}/chain`, "/v1/context?query=harbour"]) {
      t.expect(await (await fetch(read)).text()).toContain(`"content":${content},`);
    }
    t.expect(await jsonOf(fetch(`${path}/descendants`))).toMatchObject({
      entries: [{ id: file.id, content: { base64: "aGk=" } }],
    });
    t.expect(await jsonOf(fetch("/v1/context?since=2999-01-01T00:00:00+01:00"))).toEqual({ entries: [] });
    t.expect(await jsonOf(fetch(`${path}/assemble?maxTokens=500`))).toMatchObject({ whole: [goal.id] });
    t.expect(await jsonOf(fetch("/v1/context", post({ type: "task_gaol" })))).toMatchObject({
      warning: t.expect.stringContaining("task_goal"),
    });
    for (const refused of [
      fetch("/v1/context", post()),
      fetch("/v1/context", post({ contents: 1 })),
      fetch(`${path}/assemble`),
      fetch("/v1/context?since=2030-01-01T00:00"),
    ]) {
      t.expect(await refusalOf(refused)).toBe("400 INVALID_ARGUMENT");
    }

    const small = await scene.replica(t, { limits: { maxInlinePayloadBytes: 550, maxPayloadBytes: 550 } });
    const chain = `${small.url}/v1/context/${file.id}/chain`;
    t.expect(await refusalOf(fetch(chain))).toBe("413 TOO_LARGE");
    t.expect((await jsonOf(fetch(`${chain}?content=false`))).entries).toHaveLength(2);

    t.expect((await fetch(path, { method: "DELETE" })).status).toBe(204);
    t.expect((await admin.context.get(goal.id)).content).toBe(null);
  });

  test("a question is listed and answered, once, by whoever may", async (t) => {
    const { admin, as } = await scene.namespace(t);
    const asks = (_, task) => task.ask("How many?", { schema: { type: "integer" } });
    await admin.serve({ name: "worker", capabilities: { asks } });
    const { fetch } = await as("ada", { answer: ["asks"] });
    const task = await admin.submit("asks");
    const open = async () => (await jsonOf(fetch("/v1/questions?kind=question"))).questions;
    await t.expect.poll(open).toMatchObject([{ text: "How many?", taskId: task.id }]);
    const path = `/v1/questions/${(await open())[0].id}`;

    t.expect(await jsonOf(fetch(path))).toMatchObject({ schema: { type: "integer" } });
    t.expect(await refusalOf(fetch(`${path}/answer`, post()))).toBe("400 INVALID_ARGUMENT");
    t.expect(await refusalOf(fetch(`${path}/answer`, post(1.5)))).toBe("422 INVALID_INPUT");
    t.expect(await jsonOf(fetch(`${path}/answer`, post(3)))).toMatchObject({ by: "ada" });
    t.expect(await task.result()).toMatchObject({ value: 3 });
    t.expect(await refusalOf(fetch(`${path}/answer`, post(4)))).toBe("409 VERSION_CONFLICT");
  });

  /** A task that is held for one approval, and after that for another. */
  async function heldTwice(t) {
    const { admin, as } = await scene.namespace(t);
    const text = `{ kind: Policy, capability: pay, approval: {} }
---
{ kind: Policy, capability: charge, approval: {}, breaker: { failures: 1, openFor: 1h, fallback: { capability: pay } } }`;
    await admin.config.apply([{ name: "p.yaml", text }]);
    await admin.serve({
      name: "worker",
      capabilities: { pay: () => "paid", charge: () => Promise.reject(new Error("down")) },
    });
    const task = await admin.submit("charge");
    const open = async () => (await admin.questions()).questions.map((question) => question.text);
    await t.expect.poll(open).toHaveLength(1);
    return { admin, as, task, open, second: [t.expect.stringContaining("as the fallback")] };
  }

  test("an approval that is sent again under its key does not give the second one that its task needs", async (t) => {
    const { as, task, open, second } = await heldTwice(t);
    const { fetch } = await as("ada", { answer: ["*"] });
    const approve = (key) => fetch(`/v1/questions/${task.id}/answer`, post(true, { "idempotency-key": key }));

    await approve("first");
    await t.expect.poll(open).toEqual(second);
    t.expect([(await approve("first")).status, await open()]).toEqual([200, second]);
    await approve("second");
    t.expect(await task.result()).toBe("paid");
  });

  test("an approval that says when its question was asked is given to no other", async (t) => {
    const { admin, as, task, open, second } = await heldTwice(t);
    const [ada, bo] = [await as("ada", { answer: ["*"] }), await as("bo", { answer: ["*"] })];
    const approve = ({ fetch }, { askedAt }) =>
      fetch(`/v1/questions/${task.id}/answer?askedAt=${askedAt.toISOString()}`, post(true));
    const first = await admin.question(task.id);

    t.expect(await refusalOf(approve(ada, { askedAt: new Date(0) }))).toBe("409 VERSION_CONFLICT");
    t.expect(await jsonOf(approve(ada, first))).toMatchObject({ by: "ada", approved: true });
    await t.expect.poll(open).toEqual(second);
    t.expect(await refusalOf(approve(bo, first))).toBe("409 VERSION_CONFLICT");
    t.expect(await jsonOf(approve(ada, first))).toMatchObject({ by: "ada", asksAgain: true });
    t.expect(await open()).toEqual(second);
    await approve(bo, await admin.question(task.id));
    t.expect(await task.result()).toBe("paid");
  });
}
