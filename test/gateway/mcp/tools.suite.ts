import { PermanentError } from "agent-reach";
import { test } from "vitest";
import { z } from "zod";
import type { Scene } from "../scene.ts";
import { connectClient, held, overHttp, revisions, textOf, toolNames } from "./clients.ts";

const echo = (input) => input;

export function testTools(scene: Scene) {
  test.concurrent.for(revisions)(
    "a %s client calls what its token may, and can act on errors",
    async (revision, context) => {
      const { expect } = context;
      const { admin, as } = await scene.namespace(context);
      await admin.serve({
        name: "shop",
        capabilities: {
          "order.get": {
            description: "Finds an order",
            idempotent: true,
            input: z.object({ id: z.string() }),
            output: z.object({ total: z.number(), photo: z.file() }),
            handler({ id }) {
              if (id !== "1") throw new PermanentError("no such order", { code: "NO_ORDER", details: { id } });
              return { total: 5, photo: new File(["png"], "a b.png", { type: "image/png" }) };
            },
          },
          "order.拆分": { input: z.string(), output: z.array(z.string()), handler: (text) => [...text] },
          "order.loose": { input: { type: "object", properties: { any: true } }, handler: () => "plain words" },
          "order.broken": { output: { type: "number" }, handler: () => "text" },
          "pay.out": echo,
        },
      });
      const client = await connectClient(context, overHttp(scene.url, await as("clerk", { call: ["order.*"] })), {
        revision,
      });
      const call = (name, args = {}) => client.callTool({ name, arguments: args });

      const { tools } = await client.listTools();
      expect(tools.map((tool) => tool.title)).toEqual(["order.broken", "order.get", "order.loose", "order.拆分"]);
      expect(tools[1]).toMatchObject({
        name: "order__get",
        description: "Finds an order",
        inputSchema: { required: ["id"] },
        outputSchema: { required: ["total", "photo"] },
        annotations: { idempotentHint: true },
      });
      expect(await call("order__get", { id: "1" })).toMatchObject({
        structuredContent: { total: 5, photo: "attachment:1/a%20b.png" },
        content: [{ type: "text" }, { type: "image", mimeType: "image/png", data: btoa("png") }],
      });
      const { structuredContent } = await call(tools[3].name, { input: "ab" });
      expect(structuredContent).toEqual(revision === revisions[0] ? ["a", "b"] : { result: ["a", "b"] });
      expect(textOf(await call("order.loose"))).toBe("plain words");

      expect(textOf(await call("order__get", { id: 1 }))).toMatch(/^INVALID_INPUT: .*input\.id must be string/);
      expect(await call("order__get", { id: "2" })).toMatchObject({
        isError: true,
        content: [{ text: 'HANDLER_FAILED: no such order\ncode: NO_ORDER\ndetails: {"id":"2"}' }],
        _meta: { "agent-reach/error": { code: "NO_ORDER", retryable: false, taskId: expect.any(String) } },
      });
      await expect(call("order__broken")).rejects.toMatchObject({ code: -32603, data: { reason: "INVALID_OUTPUT" } });
      await expect(call("pay__out")).rejects.toMatchObject({ code: -32602 });
      await expect(call("order_get")).rejects.toThrow('the nearest is "order__get"');
    },
  );

  test.concurrent.for(revisions)("a %s client gets progress, and cancels at any replica", async (revision, context) => {
    const { expect } = context;
    const space = await scene.namespace(context);
    const work = held();
    await space.admin.serve({ name: "slow", capabilities: { work: work.handler } });
    const gateways = [scene.url, (await scene.replica(context)).url];
    const client = await connectClient(context, overHttp(gateways, await space.as("ann", { call: ["*"] })), {
      revision,
    });
    const [told, stop] = [[], new AbortController()];
    const call = client.callTool({ name: "work" }, { signal: stop.signal, onprogress: (one) => told.push(one) });
    const task = await work.started;
    for (const data of ["reading", { progress: 5, total: 10 }, { progress: 2, total: 10 }, { page: 3 }, 9]) {
      task.progress(data);
    }
    await expect.poll(() => told.length).toBe(5);
    expect(told.map(({ message }) => message)).toEqual(["reading", undefined, undefined, '{"page":3}', undefined]);
    expect(told.map(({ progress }) => Math.round(progress))).toEqual([1, 5, 5, 5, 9]);
    expect(told.every(({ progress }, at) => at === 0 || progress > told[at - 1].progress)).toBe(true);
    stop.abort();
    await expect(call).rejects.toThrow();
    await expect.poll(async () => (await space.admin.task(task.id).get()).state).toBe("canceled");
  });

  test.concurrent.for(revisions)(
    "a %s client hears when an agent or a policy changes its tools",
    async (revision, context) => {
      const { expect } = context;
      const { admin, as } = await scene.namespace(context);
      let [names, listening] = [[], false];
      const onChanged = (_error, tools) => {
        names = tools?.map((tool) => tool.name);
      };
      const transport = overHttp(scene.url, await as("ann", { call: ["*"] }), "?except=secret.*", (init) => {
        listening ||= init.method === "GET";
      });
      await connectClient(context, transport, { revision, listChanged: { tools: { onChanged, debounceMs: 0 } } });
      if (revision !== revisions[0]) await expect.poll(() => listening).toBe(true);
      await admin.serve({ name: "new", capabilities: { one: echo, two: echo, "secret.three": echo } });
      await expect.poll(() => names).toEqual(["one", "two"]);
      await admin.config.apply([{ name: "p.yaml", text: "kind: Policy\ncapability: two\ncallers: [bob]" }]);
      await expect.poll(() => names).toEqual(["one"]);
    },
  );

  test.concurrent("in find mode, two tools reach all the others", async (context) => {
    const { expect } = context;
    const space = await scene.namespace(context);
    const capabilities = {
      "order.refund": { description: "Gives a customer their money back", handler: echo },
      "order.list": { description: "Lists orders, refunded ones too", handler: echo },
      "parcel.track": { examples: ["我的包裹在哪里"], input: { type: "string" }, handler: echo },
      "hidden.refund": echo,
    };
    await space.admin.serve({ name: "shop", capabilities });
    const client = await connectClient(context, overHttp(scene.url, space, "?mode=find&only=order.*&only=parcel.*"));
    const use = (name, args) => client.callTool({ name, arguments: args });
    const find = async (query) => (await use("find_tools", { query })).structuredContent;

    expect(await toolNames(client)).toEqual(["find_tools", "call_tool"]);
    expect((await find("refunding")).tools.map((tool) => tool.name)).toEqual(["order__refund", "order__list"]);
    expect((await find("包裹")).tools).toMatchObject([{ name: "parcel__track", inputSchema: { required: ["input"] } }]);
    expect(await find("weather")).toEqual({ tools: [], hint: expect.stringContaining("order.list, order.refund") });
    expect(textOf(await use("call_tool", { name: "parcel__track", arguments: { input: "A1" } }))).toBe("A1");
    expect(textOf(await use("call_tool", { name: "order__list", arguments: '{"a":1}' }))).toBe('{"a":1}');
    expect(await use("call_tool", { name: "hidden__refund" })).toMatchObject({ isError: true });
    expect(textOf(await use("find_tools", { query: "a", limit: 0 }))).toContain('"limit" must be');
  });

  test.concurrent("entries are resources, for those who may read them", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const write = (entry) => admin.context.write({ type: "note", project: "open", ...entry });
    const first = await write({ content: "the goal", tags: ["docs://plan"] });
    const second = await write({ content: { n: 1 }, summary: "A plan", parents: [first.id], tags: ["docs://plan"] });
    const secret = await write({ content: "closed", project: "closed" });
    const client = await connectClient(context, overHttp(scene.url, await as("ann", { read: ["context:open"] })));
    const read = async (uri) => (await client.readResource({ uri })).contents;
    const uri = `reach://context/${second.id}`;

    const { resources } = await client.listResources();
    expect(resources).toMatchObject([{ uri, title: "A plan" }, { name: first.id }]);
    expect(await read(uri)).toEqual([{ uri, mimeType: "application/json", text: '{"n":1}' }]);
    expect(await read("docs://plan")).toMatchObject([{ text: '{"n":1}' }]);
    for (const absent of [`reach://context/${secret.id}`, "reach://context/a b", "docs://none"]) {
      await expect(read(absent)).rejects.toMatchObject({ code: -32602 });
    }
    expect((await read(`${uri}/chain`))[0].text).toContain("the goal");
    expect(await toolNames(client)).toEqual([]);
    const stranger = await connectClient(context, overHttp(scene.url, await as("bob", { call: ["*"] })));
    expect((await stranger.listResources()).resources).toEqual([]);
  });

  test.concurrent("a request that is not in order is told why", async (context) => {
    const { expect } = context;
    const space = await scene.namespace(context);
    const ann = await space.as("ann", { call: ["*"] });
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const body = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}';
    const post = (path, init = {}) => ann.fetch(path, { method: "POST", headers, body, ...init });

    expect((await fetch(`${scene.url}/mcp`, { method: "POST", headers, body })).status).toBe(401);
    expect(await (await post("/mcp", { body: "{" })).json()).toMatchObject({ error: { code: -32700 } });
    expect((await post("/mcp", { headers: { "content-type": "text/plain" } })).status).toBe(415);
    expect((await (await post("/mcp?mode=all")).json()).detail).toContain('give "list" or "find"');
    expect((await ann.fetch("/mcp")).status).toBe(405);
    expect(await (await post("/mcp")).text()).toContain('"tools":[]');
    await space.admin.tokens.revoke(ann.issued.id);
    await expect.poll(async () => (await post("/mcp")).status, { interval: 250 }).toBe(401);
  });
}
