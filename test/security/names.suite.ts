// Nobody acts in another's name.

import { randomUUID } from "node:crypto";
import { childId, serviceKeyOf, toPayload } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { ContextService } from "@agent-reach/protocol/context";
import { NoticeService } from "@agent-reach/protocol/notice";
import { OperatorService } from "@agent-reach/protocol/operator";
import { QuestionService } from "@agent-reach/protocol/question";
import { RouterService } from "@agent-reach/protocol/router";
import { StepService } from "@agent-reach/protocol/step";
import { expect, test } from "vitest";
import { cardOf, taskSpec } from "../support/bare-stubs.ts";
import { apply } from "./fence-helpers.ts";
import { bare, denied, held } from "./rights-props.ts";
import { adminToken, type Scene } from "./scene.ts";

export function testNames(scene: Scene) {
  const attach = (client, card, id = randomUUID()) =>
    client.open(AgentService.method.attach, { hello: {}, instance: { id, card } });
  const assigned = async (stream) => (await stream.until((frame) => frame.assignments.length > 0)).assignments[0];

  test.concurrent("an agent cannot serve, answer or read in another's name", async (context) => {
    const { as, open, admin } = await scene.namespace(context);
    const clerk = await as("clerk", { serve: ["refund"] });
    const refund = async (_input, task) => (await task.ask("Refund?", { approvers: ["finance"] })).by;
    await clerk.serve({ name: "clerk", capabilities: { refund } });
    const [shop, finance] = [await as("shop", { call: ["refund"] }), await as("finance", { answer: ["refund"] })];
    const handle = await shop.submit("refund");
    await context.expect.poll(async () => (await finance.questions()).questions).toHaveLength(1);
    const [{ id }] = (await finance.questions()).questions;

    // It has the very rights of the three, and says that it is each of them.
    const { issued } = await as("rogue", { serve: ["refund"], call: ["refund"], answer: ["refund"] });
    const posingAs = (identity: string) => open({ token: issued.token, identity });
    await denied((await posingAs("clerk")).serve({ name: "clerk", capabilities: { refund } }), /cannot serve as/);
    await denied((await posingAs("finance")).answer(id, true), /"rogue" may not answer.*use your own token/);
    await denied((await posingAs("shop")).task(handle.id).get(), /not one of "rogue"'s own/);

    expect((await admin.agents()).map(({ name }) => name)).toEqual(["clerk"]);
    await finance.answer(id, true);
    expect(await handle.result()).toBe("finance");
  });

  test.concurrent("every capability of a card needs its right, in a replaced card too", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const worker = await as("worker", { serve: ["order.*"] });
    const capabilities = { "order.pack": () => 1, "pay.send": () => 1 };
    await denied(worker.serve({ name: "worker", capabilities }), /lacks the right "serve" on "pay.send"/);
    for (const card of [cardOf("worker", "pay.send"), cardOf("bank", "order.pack")]) {
      const stream = attach(bare(scene, context, worker.issued.token), cardOf("worker", "order.pack"));
      await stream.welcomed();
      stream.send({ card });
      await denied(stream.ended);
    }
    expect((await admin.capabilities()).map(({ agent, name }) => [agent, name])).toEqual([["worker", "order.pack"]]);
  });

  test.concurrent("a service's name is its key's alone, and only for what is declared", async (context) => {
    const { name, admin } = await scene.namespace(context);
    await apply(admin, { kind: "Workflow", name: "flow", steps: { rest: { sleep: "1ms" } } });
    const tryAs = (token: string, card) => attach(bare(scene, context, token, name), card).welcomed();
    const [orchestrator, bridge] = ["orchestrator", "bridge"].map((role) => serviceKeyOf(adminToken, role));
    await tryAs(adminToken, cardOf("anybody", "job"));
    await denied(tryAs(adminToken, cardOf("reach.orchestrator", "flow")), /orchestrator's name/);
    await denied(tryAs(bridge, cardOf("reach.orchestrator", "flow")), /orchestrator's name/);
    await denied(tryAs(orchestrator, cardOf("anybody", "flow")), /cannot serve as/);
    await denied(tryAs(orchestrator, cardOf("reach.orchestrator", "job")), /"job" is not a workflow/);
    await denied(tryAs(bridge, cardOf("reach.bridge", "flow")), /"flow" is not an action/);
    await tryAs(orchestrator, cardOf("reach.orchestrator", "flow"));
  });

  test.concurrent("an instance and its attempt are their agent's, whoever knows the id and the fence", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const rights = { serve: ["job"], call: ["job"], publish: ["news"], answer: ["job"] };
    const tokens = await Promise.all(["worker", "rogue"].map((identity) => admin.tokens.create(identity, rights)));
    const [worker, rogue] = tokens.map(({ token }) => bare(scene, context, token));
    const instance = randomUUID();
    const stream = attach(worker, cardOf("worker", "job"), instance);
    await stream.welcomed();
    const handle = await (await as("shop", { call: ["job"] })).submit("job", null, { budget: { tokens: 100 } });
    const { taskId, fence } = await assigned(stream);
    stream.send({ accepts: [fence] });
    const attempt = { taskId, fence };

    await denied(attach(rogue, cardOf("rogue", "job"), instance).welcomed(), /is not one of "rogue"'s/);
    for (const [method, request] of [
      [StepService.method.recallSteps, { keys: ["a"] }],
      [NoticeService.method.publish, { notices: [{ topic: "news" }] }],
      [ContextService.method.getEntry, { id: randomUUID() }],
      [QuestionService.method.answerQuestion, { id: taskId, valueJson: "true" }],
    ]) {
      await denied(rogue.unary(method, request, attempt), /does not hold task/);
    }
    const submit = async (client, rest) =>
      (
        await client.unary(RouterService.method.submit, {
          tasks: [taskSpec("job", "null", { delayMs: 60_000n, ...rest })],
        })
      ).results[0];
    const forged = await submit(rogue, { parent: attempt, parentUsage: { inputTokens: 1000n } });
    expect(forged.error).toMatchObject({ reason: "PERMISSION_DENIED" });
    expect((await handle.get()).budgets[0].spent.tokens).toBe(0);
    expect((await submit(worker, { parent: attempt })).error).toBeUndefined();

    // Those behind a detached task are barred from approving it, which would show who they are.
    await apply(admin, { kind: "Policy", capability: "job", approval: { approvers: ["finance"] } });
    const barredFrom = async (client) =>
      (await admin.question((await submit(client, { detachedFrom: { taskId }, delayMs: undefined })).taskId)).barred;
    expect(await barredFrom(worker)).toEqual(["worker", "shop"]);
    expect(await barredFrom(rogue)).toEqual(["rogue"]);

    stream.send({ results: [{ fence, result: { case: "output", value: toPayload('"done"') } }] });
    expect(await handle.result()).toBe("done");
  });

  test.concurrent("a step that somebody else has stored under a child's id is not recalled", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const [worker, rogue] = [await as("worker", { serve: ["job"] }), await as("rogue", { serve: ["decoy"] })];
    const [honest, crooked] = [worker, rogue].map(({ issued }) => bare(scene, context, issued.token));
    const streams = [attach(honest, cardOf("worker", "job")), attach(crooked, cardOf("rogue", "decoy"))];
    await Promise.all(streams.map((stream) => stream.welcomed()));
    await Promise.all([admin.submit("job"), admin.submit("decoy")]);
    const [victim, decoy] = (await Promise.all(streams.map(assigned))).map(({ taskId, fence }) => ({ taskId, fence }));
    const step = (key: string, parent) => ({
      tasks: [taskSpec("reach.step", "true", { id: childId(victim.taskId, key), key, parent })],
    });
    expect((await crooked.unary(RouterService.method.submit, step("paid", decoy))).results[0].error).toBeUndefined();
    await honest.unary(RouterService.method.submit, step("packed", victim));
    const { steps } = await honest.unary(StepService.method.recallSteps, { keys: ["paid", "packed"] }, victim);
    expect(steps.map(({ result }) => result !== undefined)).toEqual([false, true]);
  });

  test.concurrent("a question is seen and answered by the capability that asks, and never by its asker", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const clerk = await as("clerk", { serve: ["refund", "hire"], answer: ["*"] });
    const asking = async (_input, task) => (await task.ask("Go on?")).by;
    await clerk.serve({ name: "clerk", capabilities: { refund: asking, hire: asking } });
    const [refund] = [await admin.submit("refund"), await admin.submit("hire")];
    await context.expect.poll(async () => (await admin.questions()).total).toBe(2);
    const [finance, auditor] = [
      await as("finance", { answer: ["refund"] }),
      await as("auditor", { read: ["tasks"], answer: ["other"] }),
    ];
    const { questions, total } = await finance.questions();
    expect({ seen: questions.map(({ capability }) => capability), total }).toEqual({
      seen: ["refund"],
      total: undefined,
    });
    const [hiring] = (await auditor.questions({ capability: "hire" })).questions;
    await denied(finance.question(hiring.id), /the capability that asks/);
    await denied(finance.answer(hiring.id, true), /the capability that asks/);
    await denied(auditor.answer(hiring.id, true), /"answer" on "hire"/);
    await denied(clerk.answer(hiring.id, true), /meant for a person/);
    await finance.answer(questions[0].id, true);
    expect(await refund.result()).toBe("finance");
  });

  test.concurrent("the registry shows a caller what it may call, and lets it administer the agents named", async (context) => {
    const { as, admin } = await scene.namespace(context);
    const job = held().handler;
    const shopfloor = await admin.serve({ name: "shopfloor", capabilities: { "order.pack": job, "stock.count": job } });
    const bank = await admin.serve({ name: "bank", capabilities: { "pay.send": job } });
    const shop = await as("shop", { call: ["order.*"] });
    expect((await shop.capabilities()).map(({ name }) => name)).toEqual(["order.pack"]);
    expect(await shop.agents()).toMatchObject([{ name: "shopfloor", capabilities: [{ name: "order.pack" }], pid: 0 }]);
    expect(await shop.agents({ capability: "stock.count" })).toEqual([]);
    for await (const seen of shop.watchAgents()) {
      expect(seen).toMatchObject({ name: "shopfloor", capabilities: [{ name: "order.pack" }] });
      break;
    }

    const keeper = await as("keeper", { admin: ["agents:bank"] });
    expect(await keeper.agents()).toMatchObject([{ name: "bank", pid: process.pid }]);
    const { unary } = bare(scene, context, keeper.issued.token);
    await denied(unary(OperatorService.method.drainInstance, { instanceId: shopfloor.id }));
    await denied(keeper.forgetCapability("order.pack"));
    await denied(keeper.pause({ agent: "shopfloor" }));
    await keeper.drain(bank.id);
    expect(await bank.closed).toBe("drained");
    await context.expect.poll(() => keeper.forgetCapability("pay.send")).toEqual(["0.0.0"]);
  });
}
