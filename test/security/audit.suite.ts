import { hashOf, toPayload } from "@agent-reach/protocol";
import { AuditService } from "@agent-reach/protocol/audit";
import { RouterService } from "@agent-reach/protocol/router";
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { z } from "zod";
import { $ } from "../actions/scene.ts";
import { all } from "./audit-lines.ts";
import { apply, outcomeOf, startWorker, until, workflow } from "./fence-helpers.ts";
import { bare, untilInHistory } from "./rights-props.ts";
import type { Scene } from "./scene.ts";

const secret = "hunter2 & 密码/9f3c";
const login = {
  type: "object",
  properties: { password: { type: "string", writeOnly: true }, age: { type: "number" } },
};

export function testAudit(scene: Scene) {
  test.concurrent("a task's line says who, what and how, the same before and after it moves to history", async (context) => {
    const { name, as, admin } = await scene.namespace(context);
    const flaky = async (input, task) => {
      if (task.attempt === 1) throw new Error("not yet");
      return task.step("echo", () => input);
    };
    await (await as("worker", { serve: ["order.*"] })).serve({
      name: "worker",
      capabilities: { "order.create": flaky },
    });
    const shop = await as("shop", { call: ["order.*"] }, 1);
    const later = await shop.submit("order.create", 2, { delayMs: 3_600_000 });
    const handle = await shop.submit("order.create", { sku: "a" });
    await handle.result();
    const auditor = await as("auditor", { read: ["audit"] });
    const lines = await all(auditor.audit({ kind: "task" }));
    const task = await handle.get();
    expect(lines).toHaveLength(2);
    expect(lines.find(({ id }) => id === later.id)).toMatchObject({ outcome: "unfinished", arguments: 2, attempts: 0 });
    const line = lines.find(({ id }) => id === handle.id);
    expect(line).toEqual({
      at: task.createdAt,
      kind: "task",
      identity: "shop",
      tokenId: shop.issued.id,
      capability: "order.create",
      outcome: "succeeded",
      arguments: { sku: "a" },
      result: { sku: "a" },
      attempts: 2,
      latencyMs: task.endedAt - task.createdAt,
      traceId: task.traceId,
      id: handle.id,
      agent: "worker",
      count: 1,
    });
    await untilInHistory(scene, context, name, 1);
    const filter = { caller: "shop", tokenId: shop.issued.id, capability: "order.*", outcome: "succeeded" };
    expect(await all(admin.audit({ ...filter, since: line.at, until: line.at, trace: handle.id }))).toEqual([line]);
    for (const other of [
      { caller: "worker" },
      { tokenId: "admin" },
      { capability: "*.cancel" },
      { capability: "o(der.*" },
      { outcome: "failed" },
      { kind: "act" },
      { act: "create-token" },
      { trace: later.id },
      { since: new Date(+line.at + 1) },
      { until: new Date(+line.at - 1) },
    ]) {
      expect(await all(admin.audit({ ...filter, ...other })), JSON.stringify(other)).toEqual([]);
    }
    await later.cancel();
    const ofLater = await all(admin.audit({ trace: later.id }));
    expect(ofLater.map(({ act, outcome }) => [act, outcome])).toEqual([
      ["CancelTask", "succeeded"],
      [undefined, "canceled"],
    ]);
    await expect(all(admin.audit({ act: "Launch" }))).rejects.toThrow(/there is no act "Launch"/);
    await expect(all(shop.audit())).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
    expect(await all((await scene.namespace(context)).admin.audit())).toEqual([]);
  });

  test.concurrent("a marked value is in no line: not as an echo, in an error, in a child or in a refusal", async (context) => {
    const { name, admin } = await scene.namespace(context);
    const fail = ({ password }) => {
      throw new PermanentError(`GET /login?p=${encodeURIComponent(password)} refused ${password.slice(0, 12)}...`);
    };
    const relay = async ({ password }, task) => {
      await task.call("unknown", { p: password }).catch(() => {});
      await task.call("fails", { password, age: "old", copy: password }).catch(() => {});
      return task.call("plain", { header: `Bearer ${password}`, page: 7 });
    };
    const zod = z.object({
      pin: z.coerce.string().meta({ writeOnly: true }),
      key: z.string().trim().meta({ format: "password" }),
    });
    const echo = (input) => input;
    await admin.serve({
      name: "worker",
      capabilities: {
        echoes: { input: login, handler: (input) => ({ ...input, note: `set to ${input.password}` }) },
        fails: { input: login, handler: fail },
        relays: { input: login, handler: relay },
        invents: (_, task) => task.call("fails", { password: secret }),
        zod: { input: zod, handler: echo },
        plain: echo,
        ruled: echo,
      },
    });
    const policy = (text) => admin.config.apply([{ name: "p.yaml", text: `kind: Policy\ncapability: ruled\n${text}` }]);
    await policy("redact: [cards.number]");
    const input = { password: secret, age: 3 };
    const { unary } = bare(scene, context, (await admin.tokens.create("bare", { call: ["*"] })).token, name);
    await Promise.allSettled([
      admin.call("echoes", input, { onComplete: "plain" }),
      admin.call("echoes", { password: secret, padding: "x".repeat(600_000) }),
      admin.call("fails", input),
      admin.call("fails", { ...input, age: "old" }),
      admin.call("relays", input),
      admin.call("invents"),
      admin.call("echos", input),
      admin.call("zod", { pin: "hunter2", key: " hunter2!" }),
      admin.call("ruled", { cards: [{ number: secret, kind: "debit" }] }),
      unary(RouterService.method.call, { task: { capability: "echoes", input: toPayload(`{"password":hunter2}`) } }),
    ]);
    await policy("timeout: 5s");
    await context.expect.poll(() => all(admin.audit({ capability: "plain", outcome: "succeeded" }))).toHaveLength(2);
    const lines = await all(admin.audit());
    expect(JSON.stringify(lines)).not.toMatch(/hunter2|密码|9f3c|%E5/);
    const hidden = { password: "[redacted]", age: 3 };
    expect(lines.filter(({ kind }) => kind === "refusal")).toHaveLength(5);
    expect(lines).toEqual(
      expect.arrayContaining(
        [
          { capability: "echoes", arguments: hidden, result: { ...hidden, note: "set to [redacted]" } },
          { capability: "fails", outcome: "failed", message: "GET /login?p=[redacted] refused [redacted]..." },
          { capability: "fails", reason: "INVALID_INPUT", arguments: { ...hidden, age: "old" } },
          { capability: "echos", reason: "UNKNOWN_CAPABILITY", arguments: { ...hidden, age: "[redacted]" } },
          { capability: "plain", arguments: { header: "Bearer [redacted]", page: 7 } },
          { capability: "invents", message: expect.stringContaining("refused [redacted]") },
          { capability: "zod", arguments: { pin: "[redacted]", key: "[redacted]" } },
          { capability: "ruled", result: { cards: [{ number: "[redacted]", kind: "debit" }] } },
        ].map((some) => expect.objectContaining(some)),
      ),
    );
  });

  test.concurrent("a run's steps are in the name of its caller, and hide what the workflow marks", async (context) => {
    const space = await scene.namespace(context);
    await startWorker(space, ["book", "vote", "inner.step"]);
    const steps = {
      book: { call: "book", input: { header: `Basic ${$("input.password")}` } },
      poll: { gather: "vote" },
      nested: { call: "inner" },
    };
    await apply(
      space.admin,
      workflow("inner", { step: { call: "inner.step" } }),
      workflow("trip", steps, { input: login }),
    );
    const shop = await space.as("shop", { call: ["*"] });
    const run = await shop.submit("trip", { password: secret });
    await run.result();
    const lines = await all(space.admin.audit({ trace: run.id, caller: "shop", tokenId: shop.issued.id }));
    const { trip, inner, ...leaves } = Object.fromEntries(lines.map((line) => [line.capability, line]));
    const step = { kind: "task", outcome: "succeeded", requester: "shop", agent: "worker" };
    expect([trip, inner]).toMatchObject([{ arguments: { password: "[redacted]" } }, { parentId: run.id }]);
    expect(leaves).toMatchObject({
      book: { ...step, parentId: run.id, arguments: { header: "Basic [redacted]" } },
      vote: { ...step, parentId: run.id },
      "inner.step": { ...step, parentId: inner.id },
    });
    expect(await all(space.admin.audit({ caller: "reach.orchestrator" }))).toEqual([]);
  });

  test.concurrent("a marked value stays hidden in what is detached, and in what a subscriber is refused", async (context) => {
    const space = await scene.namespace(context);
    const pass = (copy, options) =>
      Promise.all([worker.mesh.call("note", { copy }, options), outcomeOf(worker.mesh.call("strict", copy, options))]);
    const handler = async ({ password }) => {
      await pass(password, { detached: true });
      for (const detached of [false, true]) await worker.mesh.publish("changed", password, { detached });
    };
    const strict = { input: { type: "number" }, handler: () => null };
    const worker = await startWorker(space, ["note"], { login: { input: login, handler }, strict });
    let handled = 0;
    await worker.mesh.subscribe("changed", ({ data }) => pass(data).then(() => handled++));
    await space.admin.call("login", { password: secret });
    await until(() => handled === 2);
    // Through the router that refused, which has then stored its lines.
    const auditor = await space.as("auditor", { read: ["audit"] }, 1);
    const shown = async (capability) => (await all(auditor.audit({ capability }))).map((line) => line.arguments);
    expect(await shown("note")).toEqual(Array(3).fill({ copy: "[redacted]" }));
    expect(await shown("strict")).toEqual(Array(3).fill("[redacted]"));
  });

  test.concurrent("refusals and administrative acts are written, and no token or hash is", async (context) => {
    const { name, as, admin, open } = await scene.namespace(context);
    await admin.serve({ name: "worker", capabilities: { echo: (input) => input, pay: () => 1 } });
    const shop = await as("shop", { call: ["echo", "flow"], serve: ["own"], publish: ["news"] });
    await admin.config.apply([{ name: "w.yaml", text: "kind: Workflow\nname: flow\nsteps: { one: { call: pay } }" }]);
    const others = await admin.submit("pay");
    const { id: tokenId, token } = shop.issued;
    const { unary: submit } = bare(scene, context, token, name);
    await Promise.allSettled([
      shop.call("echo", { token }),
      shop.call("pay", { cents: 5 }),
      shop.pause({ everything: true }),
      shop.publish("orders"),
      shop.task(others.id).result(),
      shop.submit("flow").then((run) => run.result()),
      shop.serve({ name: "shop", capabilities: { pay: () => 0 } }),
      submit(RouterService.method.submit, { tasks: [{ capability: "echo" }, { capability: "echo", maxAttempts: 0 }] }),
      open({ token: "guess", namespace: name }),
      admin.config.apply([{ name: "bad.yaml", text: "kind: Policy\n# in confidence" }]),
      admin.pause({ capability: "other" }),
    ]);
    await admin.tokens.revoke(tokenId);
    await context.expect.poll(() => shop.whoami().catch(({ reason }) => reason)).toBe("UNAUTHENTICATED");

    const lines = await all(admin.audit());
    const denied = { kind: "refusal", outcome: "refused", identity: "shop", tokenId, reason: "PERMISSION_DENIED" };
    const done = { kind: "act", outcome: "succeeded", identity: "admin", address: "127.0.0.1" };
    const rights = { call: ["echo", "flow"], serve: ["own"], publish: ["news"] };
    for (const some of [
      { ...denied, act: "Submit", capability: "pay", arguments: { cents: 5 } },
      { ...denied, act: "Pause", arguments: { target: { everything: true } } },
      { ...denied, act: "Publish" },
      { ...denied, act: "WaitTask" },
      { ...denied, act: "Submit", capability: "pay", parentId: expect.any(String), traceId: expect.any(String) },
      { ...denied, act: "Attach", message: expect.stringContaining('"pay"') },
      { ...denied, act: "Submit", capability: "echo", reason: "INVALID_ARGUMENT" },
      { ...denied, act: "WhoAmI", reason: "UNAUTHENTICATED" },
      { kind: "refusal", identity: undefined, reason: "UNAUTHENTICATED", address: "127.0.0.1" },
      { ...done, act: "CreateToken", arguments: { token: { id: tokenId }, identity: "shop", rights } },
      { ...done, act: "RevokeToken", arguments: { id: tokenId } },
      { ...done, act: "Pause", latencyMs: expect.any(Number), result: expect.objectContaining({ changed: true }) },
      { ...done, act: "ApplyConfig", outcome: "failed", reason: "INVALID_ARGUMENT" },
    ]) {
      context.expect.soft(lines).toContainEqual(expect.objectContaining(some));
    }
    const hash = hashOf(token);
    for (const text of [
      token.slice(-43),
      hash.toString("hex"),
      hash.toString("base64"),
      "sha256",
      "guess",
      "confidence",
    ]) {
      expect(JSON.stringify(lines)).not.toContain(text);
    }
  });

  test.concurrent("a flood of refusals is folded into counts, and pages give each line once", async (context) => {
    const { name, as, admin } = await scene.namespace(context);
    await admin.serve({ name: "worker", capabilities: { echo: (input) => input } });
    const shop = await as("shop", { call: ["*"] });
    const items = (count, item) => Array.from({ length: count }, (_, at) => item(at));
    await shop.submitMany(items(600, (at) => ({ capability: `made.up${at}` })));
    const refusals = await all(admin.audit({ kind: "refusal", caller: "shop" }));
    expect(refusals.reduce((sum, { count }) => sum + count, 0)).toBe(600);
    expect(refusals).toHaveLength(100 + 20 + 1);

    // Half are in history and half in the store. Ten are large enough to end a page early.
    const input = (at) => (at < 10 ? "x".repeat(400_000) : at);
    await shop.submitMany(items(80, (at) => ({ capability: "echo", input: input(at), delayMs: (at % 2) * 3_600_000 })));
    await untilInHistory(scene, context, name, 40);
    const whole = (await all(admin.audit())).map(({ id }) => id);
    expect(new Set(whole).size).toBe(1 + 121 + 80);
    const { unary: list } = bare(
      scene,
      context,
      (await admin.tokens.create("auditor", { read: ["audit"] })).token,
      name,
    );
    const paged = [];
    let pageToken = "";
    do {
      const page = await list(AuditService.method.listAuditLines, { limit: 17, pageToken });
      paged.push(...page.lines.map(({ id }) => id));
      pageToken = page.nextPageToken;
    } while (pageToken);
    expect(paged.slice(1)).toEqual(whole);
  });
}
