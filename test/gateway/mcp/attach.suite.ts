import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { attach, Link } from "@agent-reach/mcp/attach";
import { test } from "vitest";
import { z } from "zod";
import { spawnReach } from "../../../scripts/reach-processes.mjs";
import { startProxy } from "../../support/proxy.ts";
import type { Scene } from "../scene.ts";
import { held } from "./clients.ts";

const moody = fileURLToPath(new URL("moody-server.mjs", import.meta.url));
const program = { command: process.execPath, args: [moody], env: {}, onStderr: () => {} };

/** A zombie that nobody reaps, as in a container, has ended too. */
function runs(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** What the command does, in this process. It gives what the command would print on stderr. */
async function attached(context, mesh, target, patienceMs = 30_000) {
  const notes: string[] = [];
  const onTrouble = (message: string) => notes.push(message);
  const link = new Link(target, { patienceMs, onTrouble });
  context.onTestFinished(() => link.close());
  await link.open();
  const { card, follow } = attach(mesh, link, { name: "outside", prefix: "x.", onTrouble });
  follow(await mesh.serve(card));
  return notes;
}

async function firstProgress(handle) {
  for await (const { type, data } of handle.watch()) if (type === "progress") return data;
}

export function testAttach(scene: Scene) {
  test.concurrent("a server's errors, progress, cancellations and new tools pass through", async (context) => {
    const { expect } = context;
    const { admin } = await scene.namespace(context);
    const notes = await attached(context, admin, program);
    expect(notes).toEqual([
      expect.stringMatching(/schema of the tool "old" is not a usable .*; it is offered without/),
    ]);
    expect(await admin.call("x.old", {})).toBe("old");
    const failure = { reason: "HANDLER_FAILED", code: "TOOL_ERROR", message: "no such file", retryable: false };
    await expect(admin.call("x.fail", {})).rejects.toMatchObject(failure);
    await expect(admin.call("x.old", { file: new Blob(["a"]) })).rejects.toThrow("the input holds a file");

    const handle = await admin.submit("x.wait", {});
    expect(await firstProgress(handle)).toEqual({ progress: 1, total: 2 });
    await handle.cancel();
    await expect.poll(async () => (await admin.call("x.about", {})).canceled).toHaveLength(1);
    await admin.call("x.grow", {});
    await expect.poll(() => admin.capabilities("x.old-two")).toHaveLength(1);
  });

  test.concurrent("a server that dies or hangs is started again, and nothing of it is left", async (context) => {
    const { expect } = context;
    const { admin } = await scene.namespace(context);
    const notes = await attached(context, admin, program, 1500);
    const pids = async () => (await (await admin.submit("x.about", {})).result()).pids;
    const first = await pids();
    await expect(admin.call("x.die", {}, { delivery: "exactly_once" })).rejects.toMatchObject({
      code: "OUTCOME_UNKNOWN",
      message: expect.stringContaining("exited with code 3"),
    });
    const second = await pids();
    const frozen = admin.call("x.freeze", {}, { timeoutMs: 200, maxAttempts: 1 });
    await expect(frozen).rejects.toMatchObject({ reason: "TIMED_OUT" });
    await expect.poll(() => notes.join()).toContain("has not answered for 1.5 s");
    expect(second).not.toContain((await pids())[0]);
    expect([...first, ...second].filter(runs)).toEqual([]);
  });

  test.concurrent("a server at a URL is called with its headers, and through a cut connection", async (context) => {
    const { expect } = context;
    const [far, near] = await Promise.all([scene.namespace(context), scene.namespace(context)]);
    const [work, cut] = [held(), held()];
    const add = { input: z.object({ a: z.number() }), output: z.number(), idempotent: true, handler: ({ a }) => a + 1 };
    const draw = () => new File(["png"], "a.png", { type: "image/png" });
    const capabilities = { add, draw, work: work.handler, cut: cut.handler };
    const agent = await far.admin.serve({ name: "far", capabilities });
    const proxy = await startProxy(scene.url);
    context.onTestFinished(() => proxy.close());
    const url = new URL("/mcp", proxy.url);
    await expect(attached(context, near.admin, { url, headers: {} })).rejects.toThrow(/401.*--bearer-env/s);
    await attached(context, near.admin, { url, headers: far.headers });

    expect(await near.admin.capabilities("x.add")).toMatchObject([
      { idempotent: true, outputSchema: { type: "number" } },
    ]);
    expect(await near.admin.call("x.add", { a: 1 })).toBe(2);
    const [image] = await near.admin.call("x.draw", {});
    expect([image.type, await image.text()]).toEqual(["image/png", "png"]);
    const handle = await near.admin.submit("x.work", {});
    const { signal } = await work.started;
    await handle.cancel();
    await expect.poll(() => signal.aborted).toBe(true);
    await agent.update({ capabilities: { ...capabilities, late: draw } });
    await expect.poll(() => near.admin.capabilities("x.late")).toHaveLength(1);

    const retried = await near.admin.submit("x.cut", {});
    (await cut.started).progress("begun");
    await firstProgress(retried);
    proxy.cut();
    await expect.poll(async () => (await retried.get()).attempts.length).toBeGreaterThan(1);
    cut.release();
    expect(await retried.result()).toBe("let go");
  });

  test.concurrent("a secret that a server repeats stays out of the error", async (context) => {
    const server = createServer(async (request, response) => {
      const text = `bad ${request.headers.authorization}`;
      if (request.url !== "/mcp" || request.method !== "POST") return response.writeHead(400).end(text);
      const { id, method, params } = await json(request);
      const result = {
        initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "echo", version: "1" } },
        "tools/list": { tools: [{ name: "fail", inputSchema: { type: "object" } }] },
        "tools/call": { isError: true, content: [{ type: "text", text }], structuredContent: { seen: [text] } },
      }[method];
      const reply = result ? { result } : { error: { code: -32_601, message: "no such method" } };
      if (id === undefined) return response.writeHead(202).end();
      response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
    });
    context.onTestFinished(() => void server.close().closeAllConnections());
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = new URL(`http://127.0.0.1:${server.address().port}`);
    const headers = { authorization: "Bearer a-long-secret" };
    const message = "bad Bearer [hidden]";
    await context.expect(attached(context, undefined, { url, headers })).rejects.toThrow(message);
    const { admin } = await scene.namespace(context);
    await attached(context, admin, { url: new URL("/mcp", url), headers });
    await context.expect(admin.call("x.fail", {})).rejects.toMatchObject({ message, details: { seen: [message] } });
  });

  test.for(["only", "except"])("a name in %s that matches no tool is refused, with the tools", (flag, { expect }) => {
    const link = { session: { tools: [{ name: "echo" }, { name: "get-sum" }] } };
    const offering = { name: "x", prefix: "x.", [flag]: ["get-*", "x.echo", "echo*o"] };
    expect(() => attach(undefined, link, offering)).toThrow(/no tool "x.echo" or "echo\*o"; .*: "echo", "get-sum"$/);
  });

  test.concurrent("reach attach mcp keeps the mesh's token from its child, which does not outlive it", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const { token } = (await as("tools", { serve: ["tools.*"] })).issued;
    function reach(...flags: string[]) {
      const env = { REACH_URL: scene.mesh.urls[0], REACH_TOKEN: token, GIVEN: "yes", KEPT: "no", COPY: token };
      const child = spawnReach(["attach", "mcp", ...flags, "--", process.execPath, moody], { env });
      context.onTestFinished(async () => void (await child.stop("SIGKILL")));
      return child;
    }
    const [command, refused] = [reach("--env", "GIVEN", "--only", "ab*t"), reach("--env", "COPY")];
    await command.waitFor(/^ready to serve tools\.about as tools/);
    const { env, pids } = await admin.call("tools.about", {});
    expect(env).toMatchObject({ GIVEN: "yes", PATH: process.env.PATH });
    expect(Object.keys(env).filter((name) => /REACH|KEPT|COPY/.test(name))).toEqual([]);
    command.signal("SIGKILL");
    await expect.poll(() => pids.filter(runs)).toEqual([]);
    expect((await refused.exited).code).toBe(1);
    expect(refused.output()).toContain("would give the server the mesh's credentials");
  });
}
