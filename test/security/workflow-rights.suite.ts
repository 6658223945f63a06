import { serviceKeyOf } from "@agent-reach/protocol";
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { accept, states } from "../actions/confirm-scene.ts";
import { startTarget } from "../actions/scene.ts";
import {
  apply,
  denied,
  endedTasks,
  outcomeOf,
  policy,
  startWorker,
  until,
  untilRevoked,
  workflow,
} from "./fence-helpers.ts";
import { adminToken, type Scene } from "./scene.ts";

const lacks = (identity: string, capability: string) =>
  denied(`"${identity}" lacks the right "call" on "${capability}"`);

export function testWorkflowRights(scene: Scene) {
  test.concurrent("a workflow's steps run with the rights of its caller, and in that name", async (context) => {
    const space = await scene.namespace(context);
    const fail = () => Promise.reject(new PermanentError("no"));
    const { ran } = await startWorker(space, ["book", "undo", "spare", "vote", "inner.step"], { fail });
    await apply(
      space.admin,
      workflow("inner", { step: { call: "inner.step" } }),
      workflow("trip", {
        book: { call: "book", compensate: { call: "undo" } },
        nested: { needs: "book", call: "inner" },
        poll: { needs: "nested", gather: "vote" },
        shaky: { needs: "poll", call: "fail", fallback: { call: "spare" } },
        end: { needs: "shaky", call: "fail" },
      }),
      policy("book", { callers: ["shop", "guest"] }),
    );
    const all = ["trip", "book", "inner", "inner.step", "vote", "fail", "spare", "undo"];
    const [shop, guest, other] = await Promise.all([
      space.as("shop", { call: all }),
      space.as("guest", { call: ["trip", "book", "inner"] }),
      space.as("other", { call: all }),
    ]);
    expect(await outcomeOf(shop.call("trip"))).toMatchObject({ details: { step: "end" } });
    expect(ran.splice(0)).toEqual(["book", "inner.step", "vote", "spare", "undo"].map((name) => `${name} for shop`));

    expect(await outcomeOf(guest.call("trip"))).toMatchObject({
      cause: { cause: lacks("guest", "inner.step") },
      details: { uncompensated: [{ step: "book", reason: "PERMISSION_DENIED" }] },
    });
    expect((await outcomeOf(other.call("trip"))).cause).toMatchObject(denied('"other" is not among the "callers"'));
    expect(ran).toEqual(["book for guest"]);
  });

  test.concurrent("a run outlives its token's expiry and rotation, but starts no step once that is revoked", async (context) => {
    const space = await scene.namespace(context);
    const { admin } = space;
    const waiting = [];
    const wait = () => new Promise((resolve) => waiting.push(resolve));
    const { ran } = await startWorker(space, ["next"], { wait });
    await apply(admin, workflow("long", { wait: { call: "wait" }, next: { needs: "wait", call: "next" } }));
    const callers = await Promise.all(["rotated", "revoked", "both"].map((name) => space.as(name, { call: ["*"] })));
    const runs = await Promise.all(callers.map(async (caller) => admin.task((await caller.submit("long")).id)));
    await until(() => waiting.length === 3);

    const [rotated, revoked, both] = callers;
    await admin.tokens.rotate(rotated.issued.id, { graceMs: 0 });
    const successor = await admin.tokens.rotate(both.issued.id, { graceMs: 0 });
    await Promise.all([revoked.issued, successor].map(({ id }) => admin.tokens.revoke(id)));
    await Promise.all(callers.map((caller) => untilRevoked(space, caller)));
    for (const resolve of waiting) resolve(null);
    const [first, ...others] = await Promise.all(runs.map((run) => outcomeOf(run.result())));
    expect([first, ran]).toEqual([null, ["next for rotated"]]);
    expect(others).toMatchObject(Array(2).fill({ cause: denied("was revoked") }));

    await (await admin.retry(runs[1].id)).result();
    expect([waiting.length, ran.at(-1)]).toEqual([3, "next for admin"]);
  });

  test.concurrent("a triggered run has the rights of whoever last applied its workflow", async (context) => {
    const space = await scene.namespace(context);
    const { admin } = space;
    const { ran } = await startWorker(space, ["pay"]);
    const payout = workflow("payout", { pay: { call: "pay" } }, { notice: { topic: "due" } });
    const [weak, strong] = await Promise.all([
      space.as("weak", { admin: ["config"], call: ["payout", "tick"] }),
      space.as("strong", { admin: ["config"], call: ["payout", "pay"] }),
    ]);
    let count = 0;
    const trigger = async () => {
      await admin.publish("due");
      return (await endedTasks(admin, "payout", ++count))[0];
    };
    const tooWeak = denied('has the rights of "weak", who applied the workflow and lacks the right "call" on "pay"');

    expect((await apply(weak, payout)).warnings).toMatchObject([{ message: expect.stringContaining('call "pay"') }]);
    expect((await trigger()).error.cause).toMatchObject(tooWeak);
    const { version, changes } = await apply(strong, payout);
    expect(changes).toMatchObject([{ action: "changed", after: expect.stringContaining('rights of "strong"') }]);
    expect((await apply(strong, payout)).changes).toEqual([]);
    // Neither another document nor a rollback that leaves it as it is takes it over.
    await apply(weak, policy("pay", { callers: ["reach.*"] }));
    await weak.config.rollback();
    expect([(await trigger()).state, ran]).toEqual(["succeeded", ["pay for reach.notice"]]);

    await weak.config.rollback({ version: 0 });
    await weak.config.rollback({ version });
    expect((await trigger()).error.cause).toMatchObject(tooWeak);

    await apply(weak, workflow("tick", { pay: { call: "pay" } }, { schedule: { cron: "* * * * * *" } }));
    const [tick] = await endedTasks(admin, "tick");
    await weak.config.rollback();
    expect(tick).toMatchObject({ caller: "reach.schedule", error: { cause: tooWeak } });

    await admin.tokens.revoke(weak.issued.id);
    await untilRevoked(space, weak);
    expect((await trigger()).error).toMatchObject(denied(/was revoked.*apply its workflow again/));
    expect(ran).toHaveLength(1);
  });

  test.concurrent("a probe has the rights of whoever last applied it", async (context) => {
    const space = await scene.namespace(context);
    const { ran } = await startWorker(space, ["pay"]);
    const probe = { kind: "Probe", name: "pays", capability: "pay" };
    const weak = await space.as("weak", { admin: ["config"] });
    expect((await apply(weak, probe)).warnings).toMatchObject([{ message: expect.stringContaining('call "pay"') }]);
    const [refused] = await endedTasks(space.admin, "pay");
    expect(refused.error).toMatchObject(denied('has the rights of "weak", who applied the probe'));
    await apply(await space.as("strong", { admin: ["config"], call: ["pay"] }), probe);
    await until(async () => (await space.admin.profiles({ capability: "pay" }))[0]?.verified);
    expect(ran).toEqual(["pay for reach.probe"]);
    await weak.config.rollback({ version: 0 });
  });

  test.concurrent("a step can name only a project that the run's caller could use", async (context) => {
    const space = await scene.namespace(context);
    await startWorker(space, ["file"]);
    await apply(space.admin, workflow("filing", { file: { call: "file", project: `\${{ input }}` } }));
    const clerk = await space.as("clerk", { call: ["*"], read: ["context:own"], write: ["context:own"] });
    expect(await clerk.call("filing", "own")).toBeNull();
    expect((await outcomeOf(clerk.call("filing", "other"))).cause).toMatchObject(denied(/"clerk" lacks.*other/));
  });

  test.concurrent("an action's fallback runs with the rights of the action's caller", async (context) => {
    const space = await scene.namespace(context);
    await startWorker(space, ["by.hand"]);
    const { url } = await startTarget(context, (_, response) =>
      accept(response, { state: "queued" }, { location: "/job" }),
    );
    const confirm = { poll: { interval: "10ms" }, ...states, timeout: "30ms", fallback: { call: "by.hand" } };
    await apply(space.admin, { kind: "Action", name: "ship", http: { url }, confirm });
    const [shop, guest] = await Promise.all([space.as("shop", { call: ["*"] }), space.as("guest", { call: ["ship"] })]);
    const [done, refused] = await Promise.all([shop.call("ship"), outcomeOf(guest.call("ship"))]);
    expect([done, refused.cause]).toMatchObject(["shop", lacks("guest", "by.hand")]);
  });

  test.concurrent("neither service key starts anything in its own name", async (context) => {
    const space = await scene.namespace(context);
    const { ran } = await startWorker(space, ["pay"]);
    for (const role of ["orchestrator", "bridge"] as const) {
      const service = await space.open({ token: serviceKeyOf(adminToken, role), namespace: space.name });
      for (const capability of ["pay", "reach.ask"]) {
        expect(await outcomeOf(service.submit(capability))).toMatchObject(denied("starts nothing in its own name"));
      }
    }
    expect(ran).toEqual([]);

    const { id } = await space.admin.submit("pay", null, { idempotencyKey: "k" });
    const bridge = await space.open({ token: serviceKeyOf(adminToken, "bridge"), namespace: space.name });
    expect(await outcomeOf(bridge.task(id).get())).toMatchObject(denied("is not one of"));
  });
}
