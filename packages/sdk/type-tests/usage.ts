// Compiled, never run.
import {
  type CapabilityDefinition,
  connect,
  type Handler,
  ReachError,
  RetryAfterError,
  type Task,
  type Usage,
} from "@agent-reach/sdk";
import { expectTypeOf } from "vitest";
import { z } from "zod";

declare module "@agent-reach/sdk" {
  interface Capabilities {
    "text.count": { input: { text: string }; output: { words: number } };
  }
}

const mesh = await connect({ url: ["a:1", "b:2"] });

await mesh.serve({
  name: "only-functions",
  capabilities: {
    "text.clean": async (input, task) => {
      expectTypeOf(task).toEqualTypeOf<Task>();
      return { text: input.text.trim() };
    },
  },
});

const agent = await mesh.serve({
  name: "mixed",
  capabilities: {
    bare: (input) => input.anything,
    annotated: (input: { n: number }) => input.n,
    described: { description: "no schemas", handler: (input, { emit }) => emit(input.anything) },
    json: { input: { type: "object", required: ["a"] }, output: true, handler: (input) => input.a },
    zod: {
      input: z.object({ text: z.string().transform((text) => text.length), limit: z.number().default(3) }),
      output: z.object({ size: z.number(), note: z.string().default("") }),
      handler: async (input) => {
        expectTypeOf(input).toEqualTypeOf<{ text: number; limit: number }>();
        return { size: input.text };
      },
    },
    opaque: { handler: async (input): Promise<unknown> => input },
    dated: { output: z.object({ at: z.date(), note: z.string().optional() }), handler: () => ({ at: new Date() }) },
    inputOnly: { input: z.string(), handler: (input) => expectTypeOf(input).toEqualTypeOf<string>() },
    literal: { output: z.object({ mood: z.enum(["good", "bad"]) }), handler: async (_input) => ({ mood: "good" }) },
  },
});

await mesh.serve({
  name: "wrong",
  capabilities: {
    // @ts-expect-error: the output does not fit its schema
    output: { output: z.object({ size: z.number() }), handler: (_input) => ({ size: "1" }) },
    // @ts-expect-error: the output is not one of the enum's
    literal: { output: z.enum(["good", "bad"]), handler: async () => "fair" },
    // @ts-expect-error: there is no output
    nothing: { output: z.number(), handler: () => {} },
    // @ts-expect-error: the input has no such field
    input: { input: z.object({ a: z.string() }), handler: (input) => input.b },
  },
});

const handler: Handler<{ a: number }, number> = (input) => input.a;
const byName: Record<string, Handler | CapabilityDefinition> = { handler, long: { handler } };
await mesh.serve({ name: "built", capabilities: byName });
await agent.update({ tags: ["new"] });
await agent.update({ capabilities: { n: { input: z.number(), handler: (n) => expectTypeOf(n).toBeNumber() } } });

expectTypeOf(await mesh.call("text.count", { text: "a" })).toEqualTypeOf<{ words: number }>();
expectTypeOf(await mesh.call("undeclared")).toBeUnknown();
expectTypeOf(await mesh.call("any" as string, 1, { timeoutMs: 1 })).toBeUnknown();
expectTypeOf(await (await mesh.submit("text.count", { text: "a" })).result()).toEqualTypeOf<{ words: number }>();
// @ts-expect-error: the input does not fit its declaration
await mesh.call("text.count", { text: 1 });
// @ts-expect-error: the declared input is required
await mesh.call("text.count");
// @ts-expect-error: no such option
await mesh.call("undeclared", 1, { timeout: 1 });

for await (const event of mesh.stream("text.count", { text: "a" })) {
  if (event.type === "state" && event.data.state === "succeeded") expectTypeOf(event.data.output.words).toBeNumber();
}

const [first] = await mesh.submitMany([{ capability: "text.count", input: { text: "a" }, delayMs: 1 }]);
if (first && !(first instanceof ReachError)) expectTypeOf(await first.result()).toEqualTypeOf<{ words: number }>();
await mesh.submitMany([
  { capability: "text.count", input: { text: "a" } },
  { capability: "undeclared", input: 1 },
]);

const earlier = await mesh.submit("text.count", { text: "a" }, { idempotencyKey: "k", delivery: "exactly_once" });
expectTypeOf(earlier.duplicate).toBeBoolean();
expectTypeOf((await earlier.get()).usage).toEqualTypeOf<Usage | undefined>();
await mesh.call("undeclared", 1, {
  dependsOn: [earlier, earlier.id],
  priority: "low",
  orderingKey: "k",
  onComplete: "c",
});
await mesh.submitMany([{ capability: "undeclared", key: "b", dependsOn: ["a"] }], { batch: "nightly" });
expectTypeOf(await mesh.publish("t", 1, { idempotencyKey: "k" })).toEqualTypeOf<{ id: string; duplicate: boolean }>();
// @ts-expect-error: no such priority
await mesh.call("undeclared", 1, { priority: "urgent" });
// @ts-expect-error: a submit that was not awaited is no handle
await mesh.call("undeclared", 1, { dependsOn: [mesh.submit("undeclared")] });
// @ts-expect-error: one key would make every item a duplicate of the first
await mesh.submitMany([], { idempotencyKey: "k" });
// @ts-expect-error: the wait is required
new RetryAfterError({});

await mesh.serve({
  name: "picky",
  drainTimeoutMs: 1,
  capabilities: {
    count: {
      output: z.number(),
      handler: (input, task) => {
        task.usage({ inputTokens: 1, cost: undefined });
        return input ? 1 : task.decline("empty");
      },
    },
  },
});
