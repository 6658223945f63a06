import { connect } from "agent-reach";
import { expect, test } from "vitest";
import type { Scene } from "./scene.ts";

const reason = (name: string, message = /./) => ({ reason: name, message: expect.stringMatching(message) });

export function testTokens(scene: Scene) {
  test.concurrent("the token says who calls, and in which namespace", async (context) => {
    const { name, as, open } = await scene.namespace(context);
    const agent = await as("echoer", { serve: ["echo"] });
    await agent.serve({ name: "echoer", capabilities: { echo: (_, task) => task.caller } });
    const { issued } = await as("shop", { call: ["echo"] });
    const caller = await open({ token: issued.token, identity: "somebody else" }, 1);
    expect(await caller.call("echo")).toBe("shop");
    expect(await caller.whoami()).toEqual({
      namespace: name,
      identity: "shop",
      tokenId: issued.id,
      rights: { call: ["echo"] },
    });
    await expect(open({ token: issued.token, namespace: "default" })).rejects.toMatchObject(
      reason("PERMISSION_DENIED", /is for the namespace/),
    );
  });

  test.concurrent("a wrong token is always refused as such, and is never shown", async (context) => {
    const { issued } = await (await scene.namespace(context)).as("shop");
    const nearly = `${issued.token.slice(0, -1)}${issued.token.endsWith("A") ? "B" : "A"}`;
    for (const token of [undefined, "guess", nearly, `reach_${"0".repeat(16)}_${"A".repeat(43)}`]) {
      const error = await connect({ url: scene.mesh.urls, token }).catch((refusal) => refusal);
      expect(error).toMatchObject({ reason: "UNAUTHENTICATED", retryable: false });
      expect(error.message).not.toContain(token ?? issued.token);
    }
  });

  test.concurrent("revoking ends a token's streams and waits on every router, and its work moves", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const worker = await as("worker", { serve: ["job"] }, 1);
    let started = false;
    const errors = [];
    const job = () => {
      started = true;
      return new Promise(() => {});
    };
    const agent = await worker.serve({ name: "worker", capabilities: { job }, onError: (error) => errors.push(error) });
    const caller = await as("shop", { call: ["job"] }, 1);
    const handle = await caller.submit("job");
    const waiting = handle.result().catch((error) => error);
    await context.expect.poll(() => started).toBe(true);

    await Promise.all([worker, caller].map(({ issued }) => admin.tokens.revoke(issued.id)));
    expect(await waiting).toMatchObject(reason("UNAUTHENTICATED", /was revoked/));
    await agent.closed;
    expect(errors.at(-1)).toMatchObject(reason("UNAUTHENTICATED", /was revoked/));
    await expect(caller.whoami()).rejects.toMatchObject(reason("UNAUTHENTICATED"));

    await (await as("relief", { serve: ["job"] })).serve({ name: "relief", capabilities: { job: () => "done" } });
    expect(await admin.task(handle.id).result()).toBe("done");
  });

  test.concurrent("an agent whose token is rotated goes on with the new one, and the old one expires", async (context) => {
    const { admin, open } = await scene.namespace(context);
    const first = await admin.tokens.create("worker", {
      serve: ["job"],
      expiresInMs: 3_600_000,
      note: "on the night shift",
    });
    let { token } = first;
    const [worker, stale] = [await open({ token: () => token }), await open({ token })];
    await worker.serve({ name: "worker", capabilities: { job: () => "done" }, onError: () => {} });
    const second = await admin.tokens.rotate(first.id, { graceMs: 60_000 });
    token = second.token;
    expect(second).toMatchObject({ identity: "worker", rights: first.rights, note: first.note });
    expect(second.expiresAt - second.createdAt).toBe(3_600_000);
    expect(await stale.whoami()).toMatchObject({ tokenId: first.id });
    await expect(admin.tokens.rotate(first.id)).rejects.toMatchObject(
      reason("VERSION_CONFLICT", new RegExp(second.id)),
    );

    await admin.tokens.revoke(first.id);
    await context.expect.poll(() => stale.whoami().catch((error) => error.reason)).toBe("UNAUTHENTICATED");
    expect(await admin.call("job")).toBe("done");

    const last = await open({ token });
    token = (await admin.tokens.rotate(second.id, { graceMs: 0 })).token;
    await context.expect.poll(() => last.whoami().catch((error) => error.message)).toMatch(/has expired/);
    expect((await admin.tokens.list({ all: true })).map(({ state }) => state).sort()).toEqual([
      "active",
      "expired",
      "revoked",
    ]);
    expect(await admin.tokens.list()).toHaveLength(1);
  });

  test.concurrent("nobody hands out more than they hold, or touches another namespace's tokens", async (context) => {
    const [here, there] = [await scene.namespace(context), await scene.namespace(context)];
    const { tokens } = await here.as("lead", { admin: ["tokens:team.*"], call: ["order.**"], read: ["tasks:order.*"] });
    const made = await tokens.create("team.a", {
      call: ["order.create", "order.items.*"],
      read: ["tasks:order.create"],
    });
    expect(made.createdBy).toBe("lead");
    for (const [identity, rights] of [
      ["finance", {}],
      ["team.a", { call: ["*"] }],
      ["team.a", { serve: ["order.create"] }],
      ["team.a", { read: ["tasks"] }],
      ["team.a", { read: ["*"] }],
      ["team.a", { admin: ["tokens"] }],
    ]) {
      await expect(tokens.create(identity, rights)).rejects.toMatchObject(reason("PERMISSION_DENIED"));
    }
    const strong = await here.admin.tokens.create("team.b", { call: ["*"] });
    await expect(tokens.rotate(strong.id)).rejects.toMatchObject(reason("PERMISSION_DENIED", /cannot hand it out/));
    expect((await tokens.list()).map(({ identity }) => identity)).toEqual(["team.a", "team.b"]);
    expect(await there.admin.tokens.list({ all: true })).toEqual([]);
    await expect(there.admin.tokens.revoke(made.id)).rejects.toMatchObject(reason("NOT_FOUND"));
  });

  test.concurrent("a mistaken right or identity is named", async (context) => {
    const { tokens } = (await scene.namespace(context)).admin;
    for (const [identity, rights, message] of [
      ["a", { call: ["order*"] }, /misplaced wildcard/],
      ["a", { read: ["order.*"] }, /no area "order.\*"/],
      ["a", { read: ["config:a"] }, /takes no pattern/],
      ["a", { call: Array.from({ length: 999 }, (_, at) => `capability.${at}`) }, /the limit is 4096/],
      ["reach.orchestrator", {}, /mesh's own/],
      ["admin", {}, /mesh's own/],
      ["reach", {}, /mesh's own/],
    ]) {
      await expect(tokens.create(identity, rights)).rejects.toThrow(message);
    }
    expect(await tokens.list()).toEqual([]);
  });
}
