import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { test } from "vitest";
import { $, type Scene, startTarget } from "./scene.ts";

export function testMiddleware(scene: Scene) {
  test("middleware runs in order, and the output schema is held against what it leaves", async (t) => {
    const target = await startTarget(t, (_, response) => {
      response.writeHead(201, { "content-type": "application/json", etag: "v1" });
      return response.end('{"data":{"order_id":7,"buyer":{"name":"A. Buyer","note":"write to a@example.com"}}}');
    });
    const normalize = {
      id: $("output.data.order_id"),
      customer: $("output.data.buyer"),
      version: $("headers.etag"),
      created: $("status == 201"),
      sku: $("input.sku"),
    };
    const { caller } = await scene.namespace(t, {
      name: "order",
      output: { required: ["id"] },
      http: { url: target.url },
      middleware: [{ normalize }, { redact: { fields: ["customer.name"], patterns: ["email"] } }],
    });
    t.expect(await caller.call("order", { sku: "a" })).toEqual({
      id: 7,
      customer: { name: "[redacted]", note: "write to [redacted]" },
      version: "v1",
      created: true,
      sku: "a",
    });
  });

  test("redact covers progress and errors, those of other middleware too", async (t) => {
    const person = { name: "A. Buyer", mail: "a@example.com" };
    const target = await startTarget(t, ({ url }, response) => {
      if (url === "/stream")
        return response.setHeader("content-type", "text/event-stream").end(`data: ${JSON.stringify(person)}\n\n`);
      if (url === "/error") response.statusCode = 422;
      return { message: "A. Buyer is barred", ...person };
    });
    const redact = { redact: { fields: ["name"], patterns: ["email"] } };
    const { caller } = await scene.namespace(
      t,
      { name: "get", http: { url: `${target.url}/{what}` }, middleware: [redact] },
      { name: "misfit", http: { url: target.url }, middleware: [{ normalize: $("output.name + 1") }, redact] },
    );
    const events = [];
    for await (const event of caller.stream("get", { what: "stream" })) events.push(event);
    t.expect(events.filter(({ type }) => type === "progress")).toHaveLength(1);
    const [refused, misfit] = [await caller.submit("get", { what: "error" }), await caller.submit("misfit")];
    await t
      .expect(refused.result())
      .rejects.toMatchObject({ code: "HTTP_422", details: { body: { message: "[redacted] is barred" } } });
    await t.expect(misfit.result()).rejects.toThrow('"normalize" failed after the request had succeeded with 200');
    for (const seen of [events, await refused.get(), await misfit.get()]) {
      const text = JSON.stringify(seen, (_, value) =>
        value instanceof Error ? { ...value, message: value.message } : value,
      );
      t.expect(text).toContain("[redacted]");
      t.expect(text).not.toMatch(/Buyer|example\.com/);
    }
    t.expect(target.requests).toHaveLength(3);
  });

  test("a module changes the input and the output, and its failure is final", async (t) => {
    const target = await startTarget(t, ({ body }, response) =>
      response.setHeader("content-type", "application/json").end(body),
    );
    const through = (module: string) => ({
      name: module,
      idempotent: true,
      http: { url: target.url },
      middleware: [{ module, options: { shop: "north" } }],
    });
    const { caller, join } = await scene.namespace(t, through("shape.mjs"), through("absent.mjs"));
    const exact = await join({}, connectVerbatim);
    t.expect(await exact.call("shape.mjs", new JsonText('{"id":18446744073709551617}'))).toMatchObject({
      text: '{"status":200,"action":"shape.mjs","caller":"tester","sent":{"id":18446744073709551617,"shop":"north"},"next":18446744073709551618}',
    });
    await t.expect(caller.call("shape.mjs", { refused: "fraud" })).rejects.toMatchObject({
      code: "REFUSED",
      message: t.expect.stringContaining("after the request had succeeded with 200: refused for fraud"),
    });
    await t.expect(caller.call("absent.mjs")).rejects.toThrow("cannot be loaded from REACH_MIDDLEWARE_DIR");
    t.expect(target.requests).toHaveLength(2);
  });
}
