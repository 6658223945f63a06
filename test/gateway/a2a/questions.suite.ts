import { connect } from "agent-reach";
import { test } from "vitest";
import { z } from "zod";
import { post } from "../client.ts";
import type { Scene } from "../scene.ts";
import { clientOf, gate, linesOf, message, outputOf, saidBy, stateOf } from "./client.ts";

export function questionsSuite(scene: Scene) {
  async function serving(context, capabilities, rights = { call: ["*"], answer: ["*"] }) {
    const space = await scene.namespace(context);
    await space.admin.serve({ name: "worker", capabilities });
    const shop = await space.as("shop", rights);
    return { ...space, shop, client: await clientOf(shop, scene.url, "work") };
  }

  test("a question is input-required, and the next message answers it after the handler was parked", async (context) => {
    const { expect } = context;
    const { client, admin, shop } = await serving(context, {
      async work(_, task) {
        task.emit("Let me see");
        const { value, by } = await task.ask("How many?", { schema: z.number().max(5) });
        return `${value} for ${by}`;
      },
    });
    const events = client.stream("book");
    const { id: taskId } = (await events.next()).value.task;
    expect(await linesOf(events)).toEqual(["WORKING", "=Let me see", "INPUT_REQUIRED How many?"]);
    expect((await client.get(taskId)).status.message.metadata.schema).toMatchObject({ maximum: 5 });
    expect((await client.list({ status: "TASK_STATE_INPUT_REQUIRED" })).tasks).toMatchObject([{ id: taskId }]);
    await expect.poll(async () => (await admin.task(taskId).get()).attempts[0]?.outcome).toBe("parked");

    const other = await clientOf(shop, (await scene.replica(context)).url, "work", "HTTP+JSON");
    await expect(other.send(message("9", { taskId }))).rejects.toThrow(/must be <= 5/);
    await expect(other.send(message("many", { taskId }))).rejects.toThrow(/the answer must be JSON/);
    await expect(other.send(message("3", { taskId, contextId: "else" }))).rejects.toThrow(/is in the context/);
    expect(outputOf(await other.send(message("3", { taskId })))).toBe("3 for shop");
    await expect(other.send(message("4", { taskId }))).rejects.toMatchObject({ name: "UnsupportedOperationError" });
  });

  test("an answer that is sent again answers no other question", async (context) => {
    const { expect } = context;
    const [between, goOn] = [gate(), gate()];
    const { client } = await serving(context, {
      async work(_, task) {
        const refund = await task.ask("Refund?", { schema: z.boolean() });
        between.open();
        await goOn.opened;
        return [refund.value, (await task.ask("Close the account?", { schema: z.boolean() })).value];
      },
    });
    const { id: taskId, status } = await client.send("go");
    const yes = message("Yes", { taskId });
    await client.send(yes, { returnImmediately: true });
    await between.opened;
    expect(stateOf(await client.send(yes, { returnImmediately: true }))).toBe("WORKING");
    await expect(client.send(message("no", { taskId }))).rejects.toThrow(/has no open question/);
    goOn.open();
    await expect.poll(async () => saidBy(await client.get(taskId))).toBe("Close the account?");
    expect(saidBy(await client.send(yes))).toBe("Close the account?");
    const late = message("yes", { taskId, metadata: { questionId: status.message.messageId } });
    await expect(client.send(late)).rejects.toThrow(/now asks another question/);
    const no = message("no", { taskId });
    expect(outputOf(await client.send(no))).toBe("[true,false]");
    expect(outputOf(await client.send(no))).toBe("[true,false]");
  });

  test("a message starts another task once its sender has seen the last one to its end", async (context) => {
    const { expect } = context;
    const work = async (_, task) => (await task.ask("Name?")).value;
    const { client, admin, shop, as } = await serving(
      context,
      { work },
      { call: ["*"], answer: ["*"], read: ["tasks"] },
    );
    const sent = message("go");
    const ids = new Set();
    for (const goOn of ["answer", "cancel", "answer"]) {
      const [{ id }, retried] = await Promise.all([client.send(sent), client.send(sent)]);
      expect(retried.id).toBe(id);
      ids.add(id);
      await (goOn === "cancel" ? client.cancel(id) : client.send(message("Ada", { taskId: id })));
    }
    const last = await client.send(sent);
    expect(ids.add(last.id).size).toBe(4);
    // Somebody else's answer does not show that the sender had its reply.
    const boss = await as("boss", { answer: ["work"] });
    await boss.fetch(`/v1/questions/${last.status.message.messageId}/answer`, post('"Bo"'));
    await admin.task(last.id).result();
    expect(outputOf(await client.send(sent))).toBe("Bo");

    const fetch = (url, init) => shop.fetch(url, { ...init, headers: { ...init?.headers, "idempotency-key": "job" } });
    const keyed = await clientOf({ fetch }, scene.url, "work");
    const { id: taskId } = await keyed.send([{ data: { a: 1, b: 2 } }]);
    await keyed.send(message("Cy", { taskId }));
    expect(outputOf(await keyed.send([{ data: { b: 2, a: 1 } }]))).toBe("Cy");
    await expect(keyed.send("other")).rejects.toThrow(/idempotency key/);
  });

  test("a token that may not read questions joins its answered task, and not one that it canceled", async (context) => {
    const { client } = await serving(context, { work: async (_, task) => (await task.ask("Name?")).value });
    const sent = message("go");
    await client.cancel((await client.send(sent)).id);
    await client.send(message("Ada", { taskId: (await client.send(sent)).id }));
    context.expect(outputOf(await client.send(sent))).toBe("Ada");
  });

  test("a descendant's question is put to the client, and a subscriber sees it come and go", async (context) => {
    const { expect } = context;
    const ask = gate();
    const { client } = await serving(context, {
      work: (_, task) => task.call("inner"),
      inner: async (_, task) => ask.opened.then(() => task.ask("Name?")).then(({ value }) => `Hello, ${value}`),
    });
    const { id: taskId } = await client.send("go", { returnImmediately: true });
    const events = client.subscribe(taskId);
    await events.next();
    ask.open();
    expect((await linesOf(events, "INPUT_REQUIRED Name?")).at(-1)).toBe("INPUT_REQUIRED Name?");
    expect(outputOf(await client.send(message("Ada", { taskId })))).toBe("Hello, Ada");
    expect((await linesOf(events)).slice(-2)).toEqual(["=Hello, Ada.", "COMPLETED"]);
  });

  test.for([
    ["without the right", { call: ["*"] }, undefined],
    ["with the right on something else", { call: ["*"], answer: ["other"], read: ["tasks"] }, undefined],
    ["that is no approver", { call: ["*"], answer: ["*"] }, ["boss"]],
  ])("a client %s neither sees nor answers a question", async ([, rights, approvers], context) => {
    const { expect } = context;
    const work = async (_, task) => (await task.ask("The secret plan?", { approvers })).value;
    const { client, admin } = await serving(context, { work }, rights);
    const { id: taskId } = await client.send("go", { returnImmediately: true });
    await expect.poll(async () => (await admin.questions()).total).toBe(1);
    expect(stateOf(await client.get(taskId))).not.toBe("INPUT_REQUIRED");
    await expect(client.send(message("mine", { taskId }))).rejects.toThrow(/no open question that you may answer/);
    const [question] = (await admin.questions()).questions;
    const { token } = await admin.tokens.create("boss", { answer: ["work"] });
    const boss = await connect({ url: scene.mesh.urls[0], token });
    await boss.answer(question.id, "theirs").finally(() => boss.close());
    await expect.poll(async () => outputOf(await client.get(taskId))).toBe("theirs");
  });
}
