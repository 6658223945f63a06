// The adapter for the Vercel AI SDK, on the real library with a scripted model.
import { PermanentError } from "agent-reach";
import { asCapability, asTools, throwIfHalted } from "agent-reach/ai-sdk";
import { runHandler } from "agent-reach/testing";
import { APICallError, generateText, Output, stepCountIs, ToolLoopAgent, tool } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { describe, test } from "vitest";
import { z } from "zod";
import { useGateway } from "../gateway/scene.ts";

const scene = useGateway({ limits: { parkAfterMs: 100 } });
const ask = { prompt: "Where is order 7?" };
const usage = { inputTokens: { total: 10 }, outputTokens: { total: 3 } };

const resultsIn = ({ prompt }) =>
  prompt.flatMap(({ role, content }) => (role === "tool" ? content.map(({ output }) => output.value) : []));
/** Calls the tools, and answers with what they gave. */
const thenReport = (calls) => (request) => (resultsIn(request).length > 0 ? JSON.stringify(resultsIn(request)) : calls);

/** `script` answers a request with text, or with the tools to call and their arguments. */
function scripted(script) {
  const toolCalls = (reply) =>
    Object.entries(reply).map(([toolName, args]) => ({
      type: "tool-call",
      toolCallId: crypto.randomUUID(),
      toolName,
      input: JSON.stringify(args),
    }));
  const words = (text) => [
    { type: "text-start", id: "t" },
    ...[text.slice(0, 2), text.slice(2)].map((delta) => ({ type: "text-delta", id: "t", delta })),
    { type: "text-end", id: "t" },
  ];
  const requests = [];
  const reply = (request) => {
    // As a provider's fetch would.
    request.abortSignal?.throwIfAborted();
    requests.push(request);
    return script(request, requests.length);
  };
  const model = new MockLanguageModelV3({
    doGenerate: async (request) => ({
      content: toolCalls(await reply(request)),
      finishReason: { unified: "tool-calls" },
      usage,
      warnings: [],
    }),
    async doStream(request) {
      const said = await reply(request);
      const [parts, unified] = typeof said === "string" ? [words(said), "stop"] : [toolCalls(said), "tool-calls"];
      return { stream: convertArrayToReadableStream([...parts, { type: "finish", finishReason: { unified }, usage }]) };
    },
  });
  return { model, requests };
}

/** Serves a shop, and "support": an agent with the shop's capabilities as its tools. */
async function support(context, script, { concurrency = 1, settings = {}, ...options } = {}) {
  const { admin: mesh } = await scene.namespace(context);
  const seen = [];
  let release: (output: string) => void;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const input = z.object({ id: z.number() });
  const noting = (handler) => (order, task) => seen.push(task) && handler(order);
  const refund = () => {
    throw new PermanentError("it is too old", { code: "TOO_OLD", details: { days: 90 } });
  };
  await mesh.serve({
    name: "shop",
    capabilities: {
      "order.get": { description: "Finds an order.", input, handler: noting((order) => order) },
      "order.wait": noting(() => released),
      "order.refund": refund,
      "order.invoice": () => ({ pdf: new File(["%PDF"], "7.pdf", { type: "a/b" }), raw: Buffer.alloc(3) }),
    },
  });
  const { model, requests } = scripted(script);
  const tools = asTools(await mesh.tools());
  const agent = new ToolLoopAgent({ model, tools, maxRetries: 0, ...settings });
  const capabilities = {
    support: asCapability(mesh, agent, options),
    byHand: () => generateText({ model, tools, ...ask, stopWhen: [stepCountIs(9), throwIfHalted] }),
  };
  await mesh.serve({ name: "support", concurrency, capabilities });
  return { mesh, capabilities, requests, seen, release };
}

async function eventsOf(handle, wanted) {
  const data = [];
  for await (const event of handle.watch()) if (event.type === wanted) data.push(event.data);
  return data;
}

describe.concurrent("an agent of the AI SDK", () => {
  test("passes on tokens, usage, context and children", async (context) => {
    const { expect } = context;
    const script = thenReport({ order__get: { id: 7 }, order__invoice: {} });
    const { mesh, requests, seen } = await support(context, script, { cost: (used) => used.outputTokens / 2 });
    const entry = await mesh.context.write({ type: "task_goal", content: "Keep Ann happy" });
    const handle = await mesh.submit("support", ask, { context: entry.id });
    const text = '[{"id":7},{"pdf":{"name":"7.pdf","mediaType":"a/b","size":4},"raw":{"size":3}}]';
    expect(await handle.result()).toEqual({ text });
    expect(await eventsOf(handle, "delta")).toEqual([text.slice(0, 2), text.slice(2)]);
    expect((await eventsOf(handle, "progress")).at(-1)).toEqual({ round: 2 });
    expect((await handle.get()).usage).toEqual({ inputTokens: 20, outputTokens: 6, cost: 3 });
    expect([(await mesh.task(seen[0].id).get()).parentId, seen[0].context.id]).toEqual([handle.id, entry.id]);
    expect(requests[0].prompt).toMatchObject([
      { role: "user", content: [{ text: expect.stringMatching(/Keep Ann happy.*Where is order 7\?$/s) }] },
    ]);
    expect(requests[0].tools[0]).toMatchObject({
      name: "order__get",
      description: "Finds an order.",
      inputSchema: { required: ["id"] },
    });
  });

  test("tells the model of a failure in words", async (context) => {
    const { mesh } = await support(context, thenReport({ order__get: { id: "seven" }, order__refund: {} }));
    context
      .expect(JSON.parse((await mesh.call("support", ask)).text))
      .toEqual([
        context.expect.stringMatching(/must be number.*Correct the arguments, and call it again\.$/),
        'The call failed (TOO_OLD): it is too old. Details: {"days":90}. The same call will fail again.',
      ]);
  });

  test("ends for good at maxRounds", async (context) => {
    const { mesh, requests } = await support(context, (_, id) => ({ order__get: { id } }), { maxRounds: 3 });
    await context.expect(mesh.call("support", ask)).rejects.toMatchObject({
      code: "MAX_ROUNDS",
      details: { maxRounds: 3 },
      message: context.expect.stringContaining("has not finished after 3 calls of its model"),
    });
    context.expect(requests).toHaveLength(3);
  });

  test.for([
    ["own stopWhen.*after 2 calls", { stopWhen: stepCountIs(2) }],
    ['"order__get", which did not run', { tools: { order__get: tool({ inputSchema: z.object({}) }) } }],
  ])("fails if its loop is cut off: %s", async ([words, settings], context) => {
    const { mesh } = await support(context, (_, id) => ({ order__get: { id } }), { settings });
    const message = context.expect.stringMatching(words);
    await context.expect(mesh.call("support", ask)).rejects.toMatchObject({ code: "INTERRUPTED", message });
  });

  test("under runHandler, reaches stand-ins through the mesh and its tools, and nothing else", async (context) => {
    const { expect } = context;
    const { mesh, capabilities, seen } = await support(context, thenReport({ order__get: { id: 7 } }));
    const calls = { "order.get": "stood in", other: 1 };
    expect(await runHandler(capabilities.support, ask, { calls })).toEqual({ text: '["stood in"]' });
    const direct = async (order, { step }) => [
      await step("get", () => mesh.call("order.get", order)),
      await (await mesh.submit("order.get", order)).result(),
      (await mesh.tools({ only: "order.*" })).map(({ name }) => name),
    ];
    expect(await runHandler(direct, { id: 7 }, { calls })).toEqual(["stood in", "stood in", ["order__get"]]);
    const board = mesh.board("p");
    const refused = {
      "mesh.context.write": () => mesh.context.write({ content: 1 }),
      "mesh.submitMany": () => mesh.submitMany([{ capability: "order.get", input: { id: 7 } }]),
      Board: () => board.set("k", 1),
    };
    for (const [name, act] of Object.entries(refused)) {
      const forgiving = () => Promise.resolve().then(act).catch(String);
      await expect(runHandler(forgiving, null, { calls })).rejects.toThrow(new RegExp(`${name}.* needs a mesh`));
    }
    expect(seen).toEqual([]);
  });

  test.for([
    ["support", { tokens: 10 }],
    ["byHand", { tasks: 2 }],
  ])("ends when the budget is spent: %s", async ([capability, budget], context) => {
    const { mesh, requests } = await support(context, (_, id) => ({ order__get: { id } }));
    await context
      .expect(mesh.call(capability, ask, { budget }))
      .rejects.toMatchObject({ cause: { reason: "BUDGET_EXCEEDED" } });
    context.expect(requests).toHaveLength(2);
  });

  test("stops with its child, and frees its one slot, when it is canceled", async (context) => {
    const { mesh, requests, seen } = await support(context, (_, round) => (round > 1 ? "Hello" : { order__wait: {} }));
    const handle = await mesh.submit("support", ask);
    await context.expect.poll(() => seen).toHaveLength(1);
    await handle.cancel();
    await context.expect.poll(() => seen[0].signal.aborted).toBe(true);
    context.expect(await mesh.call("support", ask)).toEqual({ text: "Hello" });
    context.expect(requests.map(({ abortSignal }) => abortSignal.aborted)).toEqual([true, false]);
  });

  test("is not parked by a slow tool, where a loop of one's own is", async (context) => {
    const { mesh, requests, seen, release } = await support(context, thenReport({ order__wait: {} }));
    const handle = await mesh.submit("support", ask);
    await context.expect.poll(() => seen).toHaveLength(1);
    const byHand = await mesh.submit("byHand");
    await context.expect.poll(async () => (await byHand.get()).state).toBe("waiting");
    await byHand.cancel();
    release("done");
    context.expect([await handle.result(), requests.length]).toEqual([{ text: '["done"]' }, 3]);
  });

  test("keeps two tasks apart", async (context) => {
    const waiting = [];
    const script = async (request) => {
      await new Promise((go) => waiting.push(go) === 2 && waiting.splice(0).map((each) => each()));
      return thenReport({ order__get: { id: Number(request.prompt[0].content[0].text) } })(request);
    };
    const { mesh, seen } = await support(context, script, { concurrency: 2 });
    const handles = await Promise.all(["1", "2"].map((prompt) => mesh.submit("support", { prompt })));
    const outputs = await Promise.all(handles.map((handle) => handle.result()));
    context.expect(outputs).toEqual([{ text: '[{"id":1}]' }, { text: '[{"id":2}]' }]);
    const parents = await Promise.all(seen.map(async ({ id }) => (await mesh.task(id).get()).parentId));
    context.expect(parents.toSorted()).toEqual(handles.map(({ id }) => id).toSorted());
  });

  test("waits out a 429 and spends no attempt, unless the account is empty", async (context) => {
    const refusal = { message: "not now", statusCode: 429, responseHeaders: { "retry-after": "0.05" } };
    const script = (_, round) => {
      if (round === 2) return "Hello";
      throw new APICallError({ ...refusal, responseBody: round > 2 ? '{"code":"insufficient_quota"}' : "" });
    };
    const { mesh, requests } = await support(context, script, { settings: { onError() {} } });
    context.expect(await mesh.call("support", ask, { maxAttempts: 1 })).toEqual({ text: "Hello" });
    await context.expect(mesh.call("support", ask, { maxAttempts: 1 })).rejects.toThrow("not now");
    context.expect(requests).toHaveLength(3);
  });

  test("takes and gives values of its own schemas", async (context) => {
    const order = z.object({ id: z.number() });
    const options = { input: order, output: order, settings: { output: Output.object({ schema: order }) } };
    const { mesh } = await support(context, ({ prompt }) => prompt[0].content[0].text, options);
    context.expect(await mesh.call("support", { id: 7 })).toEqual({ id: 7 });
  });

  test("fails, and does not answer in part, if a tool needs approval", async (context) => {
    const tools = { pay: tool({ inputSchema: z.object({}), needsApproval: true, execute: () => "paid" }) };
    const { mesh } = await support(context, () => ({ pay: {} }), { settings: { tools } });
    await context.expect(mesh.call("support", ask)).rejects.toMatchObject({ code: "INTERRUPTED" });
  });

  test("is refused if it is given wrongly", async (context) => {
    const { admin: mesh } = await scene.namespace(context);
    const agent = new ToolLoopAgent({ model: scripted(() => "").model });
    context.expect(() => asCapability(agent)).toThrow("the mesh that will serve it");
    context.expect(() => asCapability(mesh, {})).toThrow("an Agent of the AI SDK");
    context.expect(() => asCapability(mesh, agent, { maxRound: 1 })).toThrow('the nearest is "maxRounds"');
    context.expect(() => asTools(Promise.resolve([]))).toThrow("once awaited");
  });
});
