import { test } from "vitest";
import { z } from "zod";
import { jsonOf, post, refusalOf } from "./client.ts";
import { checkerOf } from "./documented.ts";
import type { Scene } from "./scene.ts";

export function testOpenApi(scene: Scene) {
  const callsOf = ({ paths }) => Object.keys(paths).filter((path) => path.startsWith("/v1/call/"));

  test("it has one operation for each capability that the caller may call, in its newest version", async (t) => {
    const { name, admin, as, fetch: asAdmin } = await scene.namespace(t);
    const handler = () => null;
    await admin.serve({
      name: "old",
      version: "1.0.0",
      capabilities: { "text.clean": handler, "text.secret": handler, "..": handler },
    });
    const clean = { description: "Trims", examples: [{ text: " a" }], input: z.object({ text: z.string() }), handler };
    await admin.serve({ name: "new", version: "2.0.0", capabilities: { "text.clean": clean, "翻译/{x}": handler } });
    await admin.config.apply([{ name: "p.yaml", text: "{ kind: Policy, capability: text.secret, callers: [admin] }" }]);

    const document = await jsonOf((await as("shop", { call: ["text.*"] })).fetch("/openapi.json"));
    t.expect(document).toMatchObject({ servers: [{ url: scene.url }], security: [{ token: [] }] });
    t.expect(callsOf(document)).toEqual(["/v1/call/text.clean"]);
    t.expect(document.paths["/v1/call/text.clean"].post).toMatchObject({
      operationId: "text__clean",
      description: "Trims",
      requestBody: {
        required: true,
        content: { "application/json": { examples: { example1: { value: { text: " a" } } } } },
      },
    });
    t.expect(document.components.schemas["text__clean.input"]).toMatchObject({ required: ["text"] });

    const whole = await jsonOf(asAdmin("/openapi.json"));
    t.expect(callsOf(whole)).toHaveLength(3);
    for (const path of callsOf(whole)) t.expect((await asAdmin(path, post({ text: "" }))).status).toBe(200);
    t.expect(whole.components.parameters["Reach-Namespace"]).toMatchObject({
      required: true,
      schema: { default: name },
    });
    t.expect(await refusalOf(fetch(`${scene.url}/openapi.json`))).toBe("401 UNAUTHENTICATED");
  });

  test("real replies have a status that it lists, and fit its schemas", async (t) => {
    const { admin, fetch } = await scene.namespace(t);
    const tree = z.object({
      file: z.file(),
      get children() {
        return z.array(tree);
      },
    });
    const leaf = { file: new File(["a"], "a.txt"), children: [] };
    await admin.serve({
      name: "worker",
      capabilities: {
        tree: { output: tree, handler: () => ({ ...leaf, children: [leaf] }) },
        asks: (_, task) => task.ask("Well?"),
      },
    });
    const check = await checkerOf(fetch);

    t.expect((await check("/v1/call/tree", "", post())).children).toHaveLength(1);
    await check("/v1/call/tree", "", post("{"));
    const { id } = await check("/v1/submit/{capability}", "asks", post());
    await t.expect.poll(async () => (await admin.questions()).total).toBe(1);
    const { questions } = await check("/v1/questions");
    await check("/v1/tasks/{id}", id);
    await check("/v1/questions/{id}/answer", questions[0].id, post(1));
    await check("/v1/tasks/{id}/cancel", id, post());
    await check("/v1/tasks/{id}/feedback", id, post({ score: 1 }));
    t.expect((await check("/v1/find", "", {}, "?query=tree")).matches).toHaveLength(1);
    const entry = await check("/v1/context", "", post({ content: 1 }));
    await check("/v1/context/{id}/chain", entry.id);
    await check("/v1/context/{id}/assemble", entry.id, {}, "?maxTokens=500");
    await t.expect.poll(async () => (await check("/v1/profiles")).profiles).not.toEqual([]);
    for (const path of ["/v1/tasks", "/v1/agents", "/v1/capabilities", "/v1/whoami"]) await check(path);
  });
}
