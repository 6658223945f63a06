// Questions, the tasks extension, and calls that outlast their replica.
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { test } from "vitest";
import { z } from "zod";
import type { Scene } from "../scene.ts";
import { accept, connectClient, held, overHttp, revisions, textOf } from "./clients.ts";

const asker = { call: ["*"], answer: ["*"] };

export function testLongCalls(scene: Scene) {
  test.concurrent.for(revisions)(
    "a %s client answers questions as forms, at any replica",
    async (revision, context) => {
      const { expect } = context;
      const { admin, as } = await scene.namespace(context);
      const schemas = [z.object({ amount: z.number() }), z.enum(["a", "b"]), z.array(z.number()), undefined];
      await admin.serve({
        name: "asker",
        capabilities: {
          async ask(_input, task) {
            const answers = [];
            for (const schema of schemas) answers.push((await task.ask("Well?", { schema })).value);
            return answers;
          },
          outer: (_input, task) => task.call("ask"),
        },
      });
      const forms = [];
      const replies = [{ amount: 3 }, { answer: "b" }, { answer: "[1]" }, { answer: "words" }].map(accept);
      const onForm = ({ requestedSchema }) =>
        replies[forms.push(requestedSchema.properties) - 1] ?? { action: "decline" };
      const gateways = [scene.url, (await scene.replica(context)).url];
      const client = await connectClient(context, overHttp(gateways, await as("ann", asker)), { revision, onForm });

      expect(textOf(await client.callTool({ name: "outer" }))).toBe('[{"amount":3},"b",[1],"words"]');
      expect(forms).toMatchObject([
        { amount: { type: "number" } },
        { answer: { enum: ["a", "b"] } },
        { answer: { type: "string", description: expect.stringContaining("JSON that fits") } },
        { answer: { type: "string" } },
      ]);
      expect(textOf(await client.callTool({ name: "ask" }))).toMatch(/^CANCELED: .*the user did not answer "Well\?"/);
      expect((await admin.tasks({ capability: "outer" })).tasks).toHaveLength(1);
    },
  );

  test.concurrent("an answer that does not fit is asked for again, and a question for others is theirs", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const schema = { type: "string", pattern: "^A" };
    const ask = async ({ approvers }, task) => (await task.ask("Code?", { schema, approvers })).value;
    await admin.serve({ name: "asker", capabilities: { ask } });
    const asked = [];
    const onForm = ({ message }) => accept({ answer: asked.push(message) === 1 ? "b" : "A1" });
    const client = await connectClient(context, overHttp(scene.url, await as("ann", asker)), { onForm });
    expect(textOf(await client.callTool({ name: "ask" }))).toBe("A1");
    expect(asked[1]).toMatch(/^Code\?\n\n\(Asked again, since .*must match pattern "\^A"\)$/);

    const call = client.callTool({ name: "ask", arguments: { approvers: ["admin"] } });
    await expect.poll(async () => (await admin.questions()).questions).toHaveLength(1);
    await admin.answer((await admin.questions()).questions[0].id, "A2");
    expect(textOf(await call)).toBe("A2");
    expect(asked).toHaveLength(2);
  });

  test.concurrent("a long call becomes the mesh's task, which only its caller can follow", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const [work, endless] = [held(), held()];
    const handler = async (input, task) => [await work.handler(input, task), (await task.ask("Name?")).value];
    await admin.serve({
      name: "slow",
      capabilities: { work: { output: z.array(z.string()), handler }, endless: endless.handler },
    });
    const gateways = [scene.url, (await scene.replica(context)).url];
    async function tasksOf(identity: string) {
      const tasks = new TasksClientExtension();
      const options = { extensions: [tasks], onForm: () => ({ action: "decline" }) };
      await (await connectClient(context, overHttp(gateways, await as(identity, asker)), options)).listTools();
      return tasks;
    }
    const [ann, bob] = await Promise.all([tasksOf("ann"), tasksOf("bob")]);

    const { taskId } = (await ann.callTool({ name: "work" })).task;
    expect(taskId).toBe((await work.started).id);
    expect(await ann.get(taskId)).toMatchObject({ status: "working" });
    await expect(bob.get(taskId)).rejects.toMatchObject({ code: -32602 });
    await expect(bob.cancel(taskId)).rejects.toMatchObject({ code: -32602 });
    work.release();
    const onUpdate = ({ inputRequests = {} }) =>
      Promise.all(Object.keys(inputRequests).map((key) => ann.update(taskId, { [key]: accept({ answer: "Ann" }) })));
    expect(await ann.waitFor(taskId, { onUpdate })).toMatchObject({ result: { structuredContent: ["let go", "Ann"] } });

    const other = (await ann.callTool({ name: "endless" })).task;
    await ann.cancel(other.taskId);
    expect(await ann.get(other.taskId)).toMatchObject({ status: "cancelled" });
  });

  test.concurrent.for(revisions)("the task of a %s client outlasts a replica that stops", async (revision, context) => {
    const { expect } = context;
    const space = await scene.namespace(context);
    const work = held();
    await space.admin.serve({ name: "slow", capabilities: { work: work.handler } });
    const replica = await scene.replica(context);
    let gateway = replica.url;
    const transport = new StreamableHTTPClientTransport(new URL(`${gateway}/mcp`), {
      requestInit: { headers: space.headers },
      fetch: (_url, init) => fetch(`${gateway}/mcp`, init),
    });
    const listChanged = { tools: { onChanged: () => {} } };
    const client = await connectClient(context, transport, { revision, listChanged });
    const told = [];
    const call = client.callTool({ name: "work" }, { onprogress: ({ message }) => told.push(message) });
    const task = await work.started;
    task.progress("begun");
    await expect.poll(() => told).toContain("begun");
    gateway = scene.url;
    await replica.stop();
    work.release();

    expect(textOf(await call)).toMatch(revision === revisions[0] ? "let go" : `task ${task.id} goes on`);
    expect(await space.admin.task(task.id).result()).toBe("let go");
    expect(told.filter((message) => message === "begun")).toHaveLength(1);
    expect((await space.admin.tasks()).tasks).toHaveLength(1);
  });
}
