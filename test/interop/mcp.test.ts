// MCP from Python. The official TypeScript client is what test/gateway/mcp uses throughout.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { connect } from "agent-reach";
import { beforeAll, expect, test } from "vitest";
import { z } from "zod";
import { pythonEnv } from "../../scripts/python-env.mjs";
import { useGateway } from "../gateway/scene.ts";
import { cliPath, outputOf, spawnReach } from "../support/processes.ts";

const everything = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const script = fileURLToPath(new URL("mcp_client.py", import.meta.url));
const scene = useGateway();
let seen: { clients: object[]; attached: object };
let attachment: ReturnType<typeof spawnReach>;

beforeAll(async () => {
  const { python, env } = await pythonEnv();
  const [url] = scene.mesh.urls;
  attachment = spawnReach(["attach", "mcp", "--url", url, "--", process.execPath, everything]);
  const mesh = await connect({ url });
  await mesh.context.write({ type: "note", content: "a note" });
  const number = z.number();
  await mesh.serve({
    name: "sum",
    capabilities: {
      "sum.add": {
        input: z.object({ a: number, b: number }),
        output: z.object({ sum: number }),
        handler: ({ a, b }) => ({ sum: a + b }),
      },
      async "sum.greet"(_input, task) {
        task.progress("asking");
        return `Hello, ${(await task.ask("Who is there?")).value}`;
      },
    },
  });
  await attachment.waitFor(/^ready/);
  const servers = [`${scene.url}/mcp?only=sum.*`, process.execPath, cliPath, "mcp", "--url", url];
  seen = JSON.parse(await outputOf(python, [script, url, ...servers, "--only", "sum.*"], { env }));
  await mesh.close();
}, 600_000);

test.each([
  ["over HTTP", "2026-07-28", 0],
  ["over HTTP", "2025-11-25", 1],
  ["on stdio", "2026-07-28", 2],
])("the official Python client calls the mesh %s, in the revision %s", (_how, revision, at) => {
  expect(seen.clients[at]).toEqual({
    revision,
    tools: ["sum__add", "sum__greet"],
    added: { sum: 3 },
    refused: true,
    greeted: "Hello, Ann",
    told: expect.arrayContaining(["asking"]),
    entry: "a note",
  });
});

test("the official example server, attached, is called from Python through the mesh", async () => {
  expect(seen.attached).toEqual({
    echo: "Echo: 你好",
    weather: expect.objectContaining({ temperature: expect.any(Number) }),
    image: ["image/png", "PNG"],
    progress: expect.arrayContaining([{ progress: 1, total: 2 }]),
    refused: "INVALID_INPUT",
  });
  expect(await attachment.stop()).toEqual({ code: 0, signal: null });
});
