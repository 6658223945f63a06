import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { apply, denied, endedTasks, outcomeOf, plain, policy, startWorker, until, workflow } from "./fence-helpers.ts";
import type { Scene } from "./scene.ts";

const outside = (capability: string, { id }) => denied(`"${capability}" is outside the "allow" of task ${id}`);

export function testAllow(scene: Scene) {
  test.concurrent("allow binds a whole subtree, and no child can widen it", async (context) => {
    const space = await scene.namespace(context);
    const { ran } = await startWorker(space, ["search.web", "search.files", "pay"]);
    const through = async (options, to) => {
      const input = { to: "relay", input: { to: "relay", input: { to } }, options };
      const root = await space.admin.submit("relay", input, { allow: ["relay", "search.*"] });
      return { root, output: await root.result() };
    };
    expect((await through({}, "search.web")).output).toBe("worker");
    for (const options of [{}, { allow: ["*"] }, { allow: ["relay", "pay"] }, { detached: true }]) {
      const { root, output } = await through(options, "pay");
      expect(output).toMatchObject(outside("pay", root));
    }
    const { root, output } = await through({ onComplete: "pay" }, "search.web");
    expect(output).toMatchObject(outside("pay", root));
    const narrowed = await through({ allow: ["relay", "search.web", "pay"] }, "search.files");
    expect(narrowed.output).toMatchObject(denied('permits only "relay", "search.web", "pay"'));
    expect(ran).toEqual(["search.web for worker"]);

    const { tasks } = await space.admin.tasks({ rootId: narrowed.root.id });
    const [, child, grandchild] = tasks.sort((a, b) => a.hops - b.hops);
    expect(grandchild.fences).toEqual([
      { allow: ["relay", "search.*"], setBy: narrowed.root.id },
      { allow: ["relay", "search.web", "pay"], setBy: child.id },
    ]);
  });

  test.concurrent("it binds the voters and the arbiter of a detached decision", async (context) => {
    const space = await scene.namespace(context);
    const decide = (capability) =>
      worker.mesh.decide(capability, null, { detached: true, arbiter: { capability: "pay" } }).catch(plain);
    const worker = await startWorker(space, ["pay"], { decide, abstain: () => null });
    for (const capability of ["pay", "abstain"]) {
      const root = await space.admin.submit("decide", capability, { allow: ["abstain"] });
      expect(await root.result()).toMatchObject(outside("pay", root));
    }
    expect(worker.ran).toEqual([]);
  });

  test.concurrent("it follows notices, detached or not, into subscribers and triggered runs", async (context) => {
    const space = await scene.namespace(context);
    const announce = (detached) => worker.mesh.publish("found", null, { detached }).then(() => null);
    const worker = await startWorker(space, ["pay"], { announce });
    await apply(
      space.admin,
      workflow("free", { pay: { call: "pay" } }, { notice: { topic: "found" } }),
      workflow("listed", { pay: { call: "pay" } }, { notice: { topic: "found" } }),
    );
    const heard = [];
    const pay = async (options) => heard.push(await outcomeOf(worker.mesh.call("pay", null, options)));
    await worker.mesh.subscribe("passed.on", () => pay());
    await worker.mesh.subscribe("found", () =>
      Promise.all([pay(), pay({ detached: true }), worker.mesh.publish("passed.on", null, { detached: true })]),
    );
    for (const [round, detached] of [false, true].entries()) {
      const root = await space.admin.submit("announce", detached, { allow: ["listed"] });
      await until(() => heard.length === 3);
      expect(heard.splice(0)).toMatchObject(Array(3).fill(outside("pay", root)));
      const [[free], [listed]] = await Promise.all(
        ["free", "listed"].map((name) => endedTasks(space.admin, name, round + 1)),
      );
      expect([free.error, listed.error.cause]).toMatchObject([outside("free", root), outside("pay", root)]);
    }
    expect(worker.ran).toEqual([]);
  });

  test.concurrent("it holds for what an onComplete calls, in a retry, and for a retry that a handler asks for", async (context) => {
    const space = await scene.namespace(context);
    const after = (_, task) => task.call("pay");
    const again = (id) => worker.mesh.retry(id).then(() => "retried", plain);
    const worker = await startWorker(space, ["pay"], { after, again });
    const root = await space.admin.submit("relay", { to: "pay" }, { allow: [], onComplete: "after" });
    const [sequel] = await endedTasks(space.admin, "after");
    expect(sequel.error.cause).toMatchObject(outside("pay", root));
    expect(await (await space.admin.retry(root.id)).result()).toMatchObject(outside("pay", root));
    expect((await outcomeOf((await space.admin.retry(sequel.id)).result())).cause).toMatchObject(outside("pay", root));

    const paid = await worker.mesh.submit("pay");
    await paid.result();
    const fenced = await space.admin.submit("again", paid.id, { allow: [] });
    expect(await fenced.result()).toMatchObject(outside("pay", fenced));
    expect(worker.ran).toHaveLength(1);
  });

  test.concurrent("it binds a workflow's steps and a vote's arbiter, and a step can set one", async (context) => {
    const space = await scene.namespace(context);
    const settle = (_, task) => task.call("pay");
    await startWorker(space, ["pay"], { settle, abstain: () => Promise.reject(new PermanentError("no view")) });
    const step = (allow) => ({ call: "relay", input: { to: "pay" }, allow });
    const steps = { none: step([]), one: step("pay"), given: step(`\${{ input }}`) };
    const output = `\${{ [steps.none.output, steps.one.output, steps.given.output] }}`;
    await apply(space.admin, workflow("flow", steps, { output }));
    expect(await space.admin.call("flow", ["search.*"])).toMatchObject([
      denied("permits no call"),
      "worker",
      denied('permits only "search.*"'),
    ]);
    const run = await space.admin.submit("flow", [], { allow: ["pay"] });
    expect((await outcomeOf(run.result())).cause).toMatchObject(outside("relay", run));

    const vote = space.admin.decide("abstain", null, { arbiter: { capability: "settle" }, allow: [] });
    expect((await outcomeOf(vote)).cause).toMatchObject(denied("permits no call"));
  });

  test.concurrent("a result that a fence shaped is not kept for those outside it", async (context) => {
    const space = await scene.namespace(context);
    await apply(space.admin, policy("relay", { cache: "1h" }));
    await startWorker(space, ["pay"]);
    const call = (allow) => space.admin.call("relay", { to: "pay" }, { allow });
    expect([await call([]), await call(undefined)]).toMatchObject([denied("allow"), "worker"]);
  });

  test.concurrent("a fence that is repeated takes no more room, and ones that add up are refused at the limit", async (context) => {
    const space = await scene.namespace(context);
    await startWorker(space, ["leaf"]);
    const wide = (letter) => ["relay", "leaf", ...Array.from({ length: 8 }, (_, n) => `${letter.repeat(200)}${n}`)];
    const chain = (letters) =>
      [...letters].reduce((input, letter) => ({ to: "relay", input, options: { allow: wide(letter) } }), {
        to: "leaf",
      });
    expect(await space.admin.call("relay", chain("aaaa"))).toBe("worker");
    expect(await space.admin.call("relay", chain("abc"))).toMatchObject({ reason: "TOO_LARGE" });
    expect(await outcomeOf(space.admin.call("leaf", null, { allow: ["search*"] }))).toMatchObject({
      reason: "INVALID_ARGUMENT",
      message: expect.stringContaining("misplaced wildcard"),
    });
  });
}
