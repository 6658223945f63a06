import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { test } from "vitest";
import { cliPath } from "../../../scripts/reach-processes.mjs";
import type { Scene } from "../scene.ts";
import { accept, connectClient, held, revisions, textOf, toolNames } from "./clients.ts";

export function testStdio(scene: Scene) {
  // The Python client of test/interop speaks the 2026 revision to it.
  test.concurrent("reach mcp serves a 2025 client, and cancels its calls when it leaves", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const work = held();
    const capabilities = { work: work.handler, ask: async (_input, task) => (await task.ask("Name?")).value };
    const agent = await admin.serve({
      name: "worker",
      capabilities: { ...capabilities, hidden: () => null, fenced: () => null },
    });
    const { token } = (await as("ann", { call: ["*"], answer: ["*"] })).issued;
    // As under "reach exec", whose task's allow must hold.
    const script = await admin.submit("work", null, { delayMs: 3_600_000, allow: ["work", "ask", "more", "hidden"] });
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [cliPath, "mcp", "--except", "hidden"],
      env: { REACH_URL: scene.mesh.urls[0], REACH_TOKEN: token, REACH_TASK_ID: script.id },
    });
    let changes = 0;
    const client = await connectClient(context, transport, {
      revision: revisions[1],
      onForm: () => accept({ answer: "Ann" }),
      listChanged: { tools: { onChanged: () => changes++, debounceMs: 0 } },
    });

    expect(await toolNames(client)).toEqual(["ask", "work"]);
    expect(textOf(await client.callTool({ name: "ask" }))).toBe("Ann");
    await agent.update({ capabilities: { ...capabilities, more: () => null } });
    await expect.poll(() => changes).toBeGreaterThan(0);
    client.callTool({ name: "work" }).catch(() => {});
    const { id } = await work.started;
    await client.close();
    expect((await admin.task(id).get()).state).toBe("canceled");
  });
}
