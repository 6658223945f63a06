import { describe, expect, test } from "vitest";
import { z } from "zod";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters();
const echo = (input) => input;
const naming = (reason, field) => ({ reason, retryable: false, message: expect.stringContaining(field) });
const objectWith = (field, type) => ({ type: "object", required: [field], properties: { [field]: { type } } });

describe("a Zod schema", () => {
  test("gets every input that it accepts, though the router asks the card first", async () => {
    const { caller, serve } = await scene();
    const input = z.object({
      count: z.coerce.number(),
      code: z.string().regex(/^ab$/i),
      slug: z.string().regex(/^[\w-.]+$/),
      mail: z.string().trim().email(),
      page: z.url(),
      size: z.number().catch(1),
      list: z.preprocess((text) => String(text).split(","), z.array(z.string())),
    });
    await serve({ lenient: { input, handler: echo } });
    const sent = {
      count: "3",
      code: "AB",
      slug: "a-b",
      mail: " a@example.com ",
      page: "http://a.example/页",
      size: "?",
      list: "a,b",
    };
    expect(await caller.call("lenient", sent)).toEqual(input.parse(sent));
    expect(await failureOf(caller.call("lenient", { ...sent, code: "x" }))).toMatchObject(
      naming("INVALID_INPUT", "input.code"),
    );
  });

  test("applies its defaults and transforms, in and out", async () => {
    const { caller, serve } = await scene();
    await serve({
      split: {
        input: z.object({ text: z.string().transform((text) => text.split(" ")), limit: z.number().default(2) }),
        output: z.object({ words: z.array(z.string()), at: z.date(), by: z.string().default("worker") }),
        handler: ({ text, limit }) => ({ words: text.slice(0, limit), at: new Date(0), secret: 1 }),
      },
    });
    const output = await caller.call("split", { text: "a b c" });
    expect(output).toEqual({ words: ["a", "b"], at: "1970-01-01T00:00:00.000Z", by: "worker" });
  });

  test("goes on the card, so that the router refuses a bad input at submit", async () => {
    const { caller, serve } = await scene();
    const input = z.object({ to: z.email(), id: z.uuid().optional(), lines: z.array(z.object({ count: z.int() })) });
    await serve({ order: { input, handler: echo } });
    const [{ inputSchema, outputSchema }] = await caller.capabilities("order");
    expect(inputSchema).toMatchObject({ type: "object", required: ["to", "lines"] });
    expect(outputSchema).toBeUndefined();
    const error = await failureOf(caller.submit("order", { to: "a@example.com", lines: [{ count: 1.5 }] }));
    expect(error).toMatchObject(naming("INVALID_INPUT", "input.lines[0].count"));
    expect((await caller.tasks()).tasks).toEqual([]);
  });

  test("checks in the agent what JSON Schema cannot say, with no retry", async () => {
    const { caller, serve } = await scene();
    const even = z.object({ list: z.array(z.number().refine(async (n) => n % 2 === 0, "must be even")) });
    await serve({ takes: { input: even, handler: echo }, gives: { output: even, handler: echo } });
    const errors = await Promise.all(["takes", "gives"].map((name) => failureOf(caller.call(name, { list: [2, 3] }))));
    expect(errors).toMatchObject([
      naming("INVALID_INPUT", "input.list[1]: must be even"),
      naming("INVALID_OUTPUT", "output.list[1]: must be even"),
    ]);
    for (const { taskId } of errors) expect((await caller.task(taskId).get()).attempts).toHaveLength(1);
  });
});

describe("a JSON Schema", () => {
  test("is checked by the router, in and out", async () => {
    const { caller, serve } = await scene();
    const schemas = { input: objectWith("text", "string"), output: objectWith("size", "number") };
    await serve({ measure: { ...schemas, handler: ({ text }) => ({ size: text.length || "none" }) } });
    expect(await caller.call("measure", { text: "abc" })).toEqual({ size: 3 });
    expect(await failureOf(caller.call("measure", {}))).toMatchObject(naming("INVALID_INPUT", "input.text"));
    const error = await failureOf(caller.call("measure", { text: "" }));
    expect(error).toMatchObject(naming("INVALID_OUTPUT", "output.size"));
    expect((await caller.task(error.taskId).get()).attempts).toHaveLength(1);
  });

  test("that is not one fails serve, naming its capability", async () => {
    const { caller, serve } = await scene();
    const error = await failureOf(serve({ odd: { input: { type: "text" }, handler: echo } }));
    expect(error).toMatchObject(naming("INVALID_ARGUMENT", "odd"));
    expect(await caller.agents()).toEqual([]);
  });
});

test("two versions with different schemas run side by side, each taking the inputs that it accepts", async () => {
  const { caller, serve } = await scene();
  await serve({ greet: { input: objectWith("name", "string"), handler: () => "one" } }, { version: "1.0.0" });
  await serve({ greet: { input: objectWith("names", "array"), handler: () => "two" } }, { version: "2.0.0" });
  expect(await caller.call("greet", { name: "a" })).toBe("one");
  expect(await caller.call("greet", { names: ["a"] })).toBe("two");
  expect(await caller.call("greet", { name: "a", names: ["a"] })).toBe("two");
  expect(await failureOf(caller.call("greet", {}))).toMatchObject(naming("INVALID_INPUT", "input.name"));
  const pinned = caller.call("greet", { name: "a" }, { version: "2" });
  expect(await failureOf(pinned)).toMatchObject(naming("INVALID_INPUT", "input.names"));
});

test("a list of fields is not taken for a schema", async () => {
  const { serve } = await scene();
  const refusalOf = (input) => failureOf(serve({ work: { input, handler: echo } }));
  expect(await refusalOf({ type: z.string() })).toMatchObject(naming("INVALID_ARGUMENT", "z.object"));
  expect(await refusalOf({ text: "string" })).toMatchObject(naming("INVALID_ARGUMENT", '"type"'));
});
