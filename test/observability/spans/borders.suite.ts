// Trace context in and out by HTTP, MCP, A2A and the CLI. No tracer is registered in any of these.
import { expect, test } from "vitest";
import * as a2a from "../../../packages/a2a/src/attach/index.ts";
import * as mcp from "../../../packages/mcp/src/attach/index.ts";
import { clientOf, saidBy, stateOf } from "../../gateway/a2a/client.ts";
import { accept, connectClient, overHttp } from "../../gateway/mcp/clients.ts";
import { cliPath, runReach, spawnReach } from "../../support/processes.ts";
import { expectDrawing, outsideSpan, plainTask, serve } from "./scene.ts";

const echoed = plainTask("echo", "invoke_agent writer");
const onTrouble = (message: string) => expect.fail(message);

export function bordersSuite(scene) {
  async function enter(capabilities = {}) {
    const entered = await scene.enter();
    await serve(entered.host, "writer", { echo: (input) => input, ...capabilities });
    const withHeaders = (more) => {
      const headers = { "reach-namespace": entered.namespace, ...more };
      const send = (path, init = {}) =>
        fetch(new URL(path, scene.mesh.gatewayUrl), {
          ...init,
          headers: { ...headers, ...Object.fromEntries(new Headers(init.headers)) },
        });
      return { headers, fetch: send };
    };
    return { ...entered, withHeaders };
  }

  test("an HTTP call joins the trace of its headers, and a malformed one fails nothing", async () => {
    const { caller, withHeaders } = await enter();
    const { traceId, spanId, traceContext } = outsideSpan();
    await withHeaders(traceContext).fetch("/v1/call/echo", { method: "POST" });
    await expectDrawing(scene.receiver, traceId, echoed, spanId);
    expect(scene.receiver.of(traceId)[0].tracestate).toBe("shop=1");

    const response = await withHeaders({ traceparent: `00-${traceId}-nonsense` }).fetch("/v1/call/echo", {
      method: "POST",
    });
    const own = (await caller.task(response.headers.get("reach-task-id")).get()).traceId;
    await expectDrawing(scene.receiver, own, echoed);
  });

  test("an MCP call joins the trace of its _meta, or else of its headers", async (context) => {
    const { withHeaders } = await enter();
    const [inHeaders, inMeta] = [outsideSpan(), outsideSpan()];
    const client = await connectClient(context, overHttp(scene.mesh.gatewayUrl, withHeaders(inHeaders.traceContext)));
    await client.callTool({ name: "echo", arguments: {}, _meta: inMeta.traceContext });
    await client.callTool({ name: "echo", arguments: {} });
    for (const { traceId, spanId } of [inHeaders, inMeta]) await expectDrawing(scene.receiver, traceId, echoed, spanId);
  });

  test("an attached MCP server and an attached A2A agent are sent their attempt's span", async (context) => {
    // The outside system is another namespace, through the gateway.
    const { headers } = (await enter()).withHeaders({});
    const { caller, host } = await scene.enter();
    const { gatewayUrl } = scene.mesh;
    const link = new mcp.Link({ url: new URL(`${gatewayUrl}/mcp`), headers }, { patienceMs: 60_000, onTrouble });
    await link.open();
    context.onTestFinished(() => link.close());
    const remote = await a2a.findRemote({ url: new URL(`${gatewayUrl}/a2a/echo`), origins: [], headers });
    const attached = await a2a.attach(host, remote, { name: "a2a", prefix: "a2a.", onTrouble });
    context.onTestFinished(attached.close);
    for (const { card } of [attached, mcp.attach(host, link, { name: "mcp", prefix: "mcp.", onTrouble })]) {
      await serve(host, card.name, card.capabilities);
      const { traceId, spanId, traceContext } = outsideSpan();
      await caller.call(`${card.name}.echo`, { text: "hi" }, { traceContext });
      const isEcho = (line) => !/^ {4}(step|sleep)\b/.test(line);
      const lines = plainTask(`${card.name}.echo`, `invoke_agent ${card.name}`, ...echoed);
      await expect.poll(() => scene.receiver.drawing(traceId, spanId).filter(isEcho)).toEqual(lines);
    }
  });

  test("an MCP or an A2A client is not asked the question of another root in its trace", async (context) => {
    const { caller, withHeaders } = await enter({
      asks: async (input, task) => (await task.ask(input.text)).value,
      delegates: (_, task) => task.call("asks", { text: "mine?" }),
    });
    const { traceContext } = outsideSpan();
    await caller.submit("asks", { text: "a stranger's?" }, { traceContext });
    await expect.poll(async () => (await caller.questions()).total).toBe(1);

    const asked = [];
    const onForm = ({ message, requestedSchema }) => {
      asked.push(message);
      return accept({ [Object.keys(requestedSchema.properties)[0]]: "yes" });
    };
    const client = await connectClient(context, overHttp(scene.mesh.gatewayUrl, withHeaders(traceContext)), { onForm });
    await client.callTool({ name: "delegates", arguments: {} });
    expect(asked).toEqual(["mine?"]);

    const task = await (await clientOf(withHeaders(traceContext), scene.mesh.gatewayUrl, "delegates")).send("go");
    expect([stateOf(task), saidBy(task)]).toEqual(["INPUT_REQUIRED", "mine?"]);
  });

  test("the CLI calls from TRACEPARENT, and a script of exec is given its attempt's", async () => {
    const { env } = await enter();
    const script = ["sh", "-c", `"$0" "$1" call echo "\\"$TRACEPARENT $TRACESTATE\\""`, process.execPath, cliPath];
    await spawnReach(["exec", "--capability", "script", "--", ...script], { env }).waitFor(/^ready/);
    const { traceId, spanId, traceContext } = outsideSpan();
    const variables = { TRACEPARENT: traceContext.traceparent, TRACESTATE: traceContext.tracestate };
    const { stdout } = await runReach(["call", "script", "null"], { env: { ...env, ...variables } });
    await expectDrawing(scene.receiver, traceId, plainTask("script", "invoke_agent script", ...echoed), spanId);
    const attempt = scene.receiver.of(traceId).find(({ name }) => name === "invoke_agent script");
    expect(JSON.parse(stdout)).toBe(`00-${traceId}-${attempt.spanId}-01 shop=1`);
  });
}
