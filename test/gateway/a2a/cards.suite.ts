import { test } from "vitest";
import { z } from "zod";
import type { Scene } from "../scene.ts";
import { cardPath, clientOf, outputOf } from "./client.ts";

export function cardsSuite(scene: Scene) {
  test("a card gives the capability, its schemas and the token that it takes", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const input = z.object({ a: z.number(), b: z.number() });
    const add = { description: "Adds", examples: ["one and two", { a: 1, b: 2 }], input, handler: () => 0 };
    await admin.serve({ name: "sums", version: "1.2.0", capabilities: { "math.add": add } });
    const { fetch } = await as("shop", { call: ["math.*"] });
    const response = await fetch(cardPath("math.add"));
    const card = await response.json();
    expect(card).toMatchObject({
      name: "math.add",
      version: "1.2.0",
      supportedInterfaces: ["JSONRPC", "HTTP+JSON"].map((protocolBinding) => ({
        url: `${scene.url}/a2a/math.add`,
        protocolBinding,
        protocolVersion: "1.0",
      })),
      capabilities: { streaming: true, extensions: [{ params: { inputSchema: { required: ["a", "b"] } } }] },
      securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
      skills: [{ id: "math.add", examples: ["one and two", '{"a":1,"b":2}'] }],
    });
    expect(card.skills[0].description).toMatch(/^Adds\n\nSend JSON.*"required":\["a","b"\]/);
    expect(response.headers.get("cache-control")).toMatch(/^private/);
    const again = await fetch("/a2a/math.add", { headers: { "if-none-match": response.headers.get("etag") } });
    expect(again.status).toBe(304);
  });

  test("only who may call a capability gets its card, or learns that it exists", async (context) => {
    const { admin, as } = await scene.namespace(context);
    await admin.serve({ name: "bank", capabilities: { pay: () => 0, guarded: () => 0 } });
    await admin.config.apply([{ name: "p.yaml", text: "kind: Policy\ncapability: guarded\ncallers: [finance]" }]);
    const reader = await as("reader", { read: ["agents"], call: ["guarded", "absent"] });
    const statusOf = async (who, name) => (await who.fetch(cardPath(name))).status;
    const statuses = await Promise.all(["pay", "unknown", "guarded", "absent"].map((name) => statusOf(reader, name)));
    context.expect(statuses).toEqual([403, 403, 404, 404]);
    context.expect(await statusOf(await as("finance", { call: ["*"] }), "guarded")).toBe(200);
    const stranger = await fetch(scene.url + cardPath("pay"));
    context.expect([stranger.status, stranger.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
  });

  test("a name of any script or sign has an endpoint of its own", async (context) => {
    const space = await scene.namespace(context);
    const names = ["翻译.文本", "a/b", "100% sure?", "a%2Fb", "x*y", "tasks", "message:send"];
    await space.admin.serve({ name: "odd", capabilities: Object.fromEntries(names.map((name) => [name, () => name])) });
    for (const [at, name] of names.entries()) {
      const client = await clientOf(space, scene.url, name, at % 2 ? "HTTP+JSON" : "JSONRPC");
      context.expect(outputOf(await client.send("hi"))).toBe(name);
    }
  });

  test("a namespace in the query stays in the card's URL", async (context) => {
    const { admin, name } = await scene.namespace(context);
    await admin.serve({ name: "echo", capabilities: { echo: (input) => input } });
    const headers = { authorization: `Bearer ${scene.adminToken}` };
    const card = await (await fetch(`${scene.url}/a2a/echo?namespace=${name}`, { headers })).json();
    const url = `${scene.url}/a2a/echo?namespace=${name}`;
    context.expect(card.supportedInterfaces).toEqual([{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }]);
  });
}
