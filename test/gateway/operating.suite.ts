import { PermanentError } from "agent-reach";
import { test } from "vitest";
import { heldHandler, jsonOf, post, refusalOf } from "./client.ts";
import { checkerOf } from "./documented.ts";
import type { Scene } from "./scene.ts";

const refuse = () => Promise.reject(new PermanentError("sold out"));
const drop = { method: "DELETE" };
const asJson = (value) => JSON.parse(JSON.stringify(value));

export function testOperating(scene: Scene) {
  async function setUp(t, capabilities = {}) {
    const space = await scene.namespace(t);
    await space.admin.serve({ name: "worker", capabilities: { refuse, ...capabilities } });
    const check = await checkerOf(space.fetch);
    async function fail(capability = "refuse", options = {}) {
      const task = await space.admin.submit(capability, null, options);
      await task.result().catch(() => {});
      return task.id;
    }
    return { ...space, check, fail, get: (path, query = "") => check(path, "", {}, query) };
  }

  test("a run's trace has its steps with their needs, and why follows its wait down", async (t) => {
    const held = heldHandler();
    const { admin, check, fail } = await setUp(t, { hold: held.handler, paid: (_, task) => task.usage({ cost: 1 }) });
    const steps = `{ a: { call: paid }, b: { call: hold, input: "\${{ steps.a.output }}" }, c: { call: paid, needs: [b, a] } }`;
    await admin.config.apply([{ name: "f.yaml", text: `{ kind: Workflow, name: flow, steps: ${steps} }` }]);
    const { id } = await admin.submit("flow", null, { budget: { cost: 5 } });
    const heldId = await held.started;

    const trace = await check("/v1/traces/{id}", heldId);
    t.expect(trace).toMatchObject({ usage: { cost: 1 }, budgets: [{ name: id }], truncated: false });
    t.expect(trace.taskCount).toBeGreaterThan(2);
    t.expect(trace.tree[0].children).toMatchObject([
      { name: "a", needs: [], state: "succeeded" },
      { name: "b", needs: ["a"], taskId: heldId },
      { name: "c", needs: ["a", "b"], state: "pending" },
    ]);
    t.expect((await check("/v1/traces/{id}", trace.traceId, {}, "?limit=1")).truncated).toBe(true);
    await t.expect.poll(async () => (await check("/v1/tasks/{id}/why", id)).blocker?.id).toBe(heldId);

    const failed = await fail();
    const { steps: explained } = await check("/v1/tasks/{id}/why", failed);
    t.expect(explained[0].error).toMatchObject({ reason: "HANDLER_FAILED", message: "sold out", taskId: failed });
    t.expect((await check("/v1/traces/{id}", "unknown")).status).toBe(404);
  });

  test("dead letters are paged and filtered, replayed once and dropped; a retry resumes unless told not to", async (t) => {
    let stepRuns = 0;
    const stepped = (_, task) => task.step("first", () => ++stepRuns).then(refuse);
    const { admin, check, get, fail } = await setUp(t, { stepped });
    const [older, newer] = [await fail("refuse", { labels: { order: "1=1" } }), await fail()];
    const first = await get("/v1/dead-letters", "?limit=1");
    t.expect(first).toMatchObject({ letters: [{ id: newer, message: "sold out" }], total: 2 });
    for (const query of [`?page=${encodeURIComponent(first.next)}`, "?label=order=1=1&reason=HANDLER_FAILED"])
      t.expect((await get("/v1/dead-letters", query)).letters).toMatchObject([{ id: older }]);

    const replay = () => check("/v1/dead-letters/{id}/replay", older, post());
    t.expect(await replay()).toMatchObject({ retryOf: older, eventsUrl: t.expect.stringContaining("ticket=") });
    t.expect((await replay()).status).toBe(404);
    t.expect(await check("/v1/dead-letters/{id}", newer, drop)).toBe(204);
    t.expect((await check("/v1/dead-letters/{id}", newer, drop)).status).toBe(404);

    const id = await fail("stepped");
    const retry = (body?) => check("/v1/tasks/{id}/retry", id, post(body));
    for (const [body, runs] of [
      [undefined, 1],
      [{ fromStart: true }, 2],
    ]) {
      await t.expect(admin.task((await retry(body)).id).result()).rejects.toThrow("sold out");
      t.expect(stepRuns).toBe(runs);
    }
    for (const body of [{ fromstart: true }, { fromStart: "yes" }])
      t.expect(await retry(body)).toMatchObject({ status: 400, detail: t.expect.stringContaining("fromStart") });
  });

  test("a pause shows in the queues, the work in the totals once it is resumed, and an instance is drained", async (t) => {
    const { admin, check, get } = await setUp(t, { "看/图": () => 1 });
    const target = { capability: "看/图" };
    t.expect(await check("/v1/pause", "", post(target))).toMatchObject({ target, changed: true });
    t.expect((await get("/v1/pauses")).pauses).toMatchObject([{ target }]);
    const task = await admin.submit("看/图");
    t.expect((await get("/v1/queues", "?capability=看/图")).queues).toMatchObject([
      { paused: true, queued: 1, oldest: { taskId: task.id } },
    ]);
    for (const body of [undefined, {}, { ...target, everything: true }, { everything: false }, { constructor: "x" }])
      t.expect((await check("/v1/pause", "", post(body))).status).toBe(400);
    t.expect(await check("/v1/resume", "", post(target))).toMatchObject({ ended: { target }, stillHeldBy: [] });
    await task.result();
    await t.expect
      .poll(async () => (await get("/v1/totals", "?spanMs=600000&by=capability&by=agent&agent=worker")).rows)
      .toMatchObject([{ ...target, agent: "worker", succeeded: 1 }]);
    t.expect((await get("/v1/totals", "?by=colour")).status).toBe(400);
    t.expect(await get("/v1/alerts")).toEqual({ alerts: [] });

    const [{ id }] = await admin.agents();
    t.expect(await check("/v1/instances/{id}/drain", id, post())).toMatchObject({ instance: id, agent: "worker" });
    await t.expect.poll(async () => (await admin.agents())[0].status).toBe("gone");
  });

  test("boards, configuration and the audit log are read as the SDK gives them", async (t) => {
    const { admin, get, fetch } = await setUp(t);
    const board = admin.board("发布 & co");
    for (const step of [1, 2, 3]) await board.set("a/b", { step });
    const project = `?project=${encodeURIComponent(board.project)}`;
    t.expect(await get("/v1/projects")).toEqual(asJson({ projects: await admin.projects() }));
    t.expect(await get("/v1/board", project)).toEqual(asJson({ values: await board.list() }));
    t.expect((await get("/v1/board/history", `${project}&key=a/b&before=3&limit=1`)).changes).toMatchObject([
      { value: { step: 2 } },
    ]);
    t.expect((await get("/v1/board/history", project)).detail).toContain('"key" is missing');
    await Promise.all([..."abcde"].map((key) => admin.board("large").set(key, "x".repeat(500_000))));
    t.expect(await refusalOf(fetch("/v1/board?project=large"))).toBe("413 TOO_LARGE");

    for (const priority of ["high", "low"])
      await admin.config.apply([
        { name: "p.yaml", text: `{ kind: Policy, capability: refuse, priority: ${priority} }` },
      ]);
    t.expect(await get("/v1/config", "?version=1")).toEqual(await admin.config.get({ version: 1 }));
    t.expect((await get("/v1/config", "?version=9")).status).toBe(404);
    t.expect((await get("/v1/config/history", "?before=2")).versions).toMatchObject([{ version: 1 }]);

    const acts = "?kind=act&act=ApplyConfig";
    await t.expect.poll(async () => (await get("/v1/audit", acts)).lines).toHaveLength(2);
    const first = await get("/v1/audit", `${acts}&limit=1`);
    const second = await get("/v1/audit", `${acts}&page=${encodeURIComponent(first.next)}`);
    t.expect({ ...second, lines: [...first.lines, ...second.lines] }).toEqual(await get("/v1/audit", acts));
    t.expect((await get("/v1/audit", `${acts}&caller=${first.lines[0].identity}`)).lines).toHaveLength(2);
    t.expect((await get("/v1/audit", `${acts}&caller=nobody`)).lines).toEqual([]);
  });

  test("a token sees and changes only what its rights allow", async (t) => {
    const { admin, as, fail } = await setUp(t);
    const id = await fail();
    await admin.board("plans").set("a", 1);
    await admin.pause({ capability: "refuse" });
    const [{ id: instance }] = await admin.agents();
    const [stranger, reader] = await Promise.all([as("stranger", { call: ["other"] }), as("reader", { read: ["*"] })]);

    const reads = [`/v1/tasks/${id}/why`, `/v1/traces/${id}`, "/v1/audit", "/v1/config", "/v1/config/history"];
    for (const path of [...reads, "/v1/board?project=plans", "/v1/board/history?project=plans&key=a"]) {
      t.expect(await refusalOf(stranger.fetch(path)), path).toBe("403 PERMISSION_DENIED");
      t.expect((await reader.fetch(path)).status, path).toBe(200);
    }
    const lists = { letters: "dead-letters", pauses: "pauses", queues: "queues", projects: "projects", rows: "totals" };
    for (const [member, path] of Object.entries(lists)) {
      await t.expect.poll(async () => (await jsonOf(reader.fetch(`/v1/${path}`)))[member]).toHaveLength(1);
      const body = await jsonOf(stranger.fetch(`/v1/${path}`));
      if (body.status !== 403) t.expect(body[member], path).toEqual([]);
    }
    for (const [path, init] of [
      [`/v1/tasks/${id}/retry`, post()],
      [`/v1/dead-letters/${id}/replay`, post()],
      [`/v1/dead-letters/${id}`, drop],
      ["/v1/pause", post({ everything: true })],
      ["/v1/resume", post({ capability: "refuse" })],
      [`/v1/instances/${instance}/drain`, post()],
    ])
      t.expect(await refusalOf(reader.fetch(path, init)), path).toBe("403 PERMISSION_DENIED");
  });
}
