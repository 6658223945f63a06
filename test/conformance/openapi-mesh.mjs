// What Schemathesis finds in the mesh: capabilities with awkward names and schemas, and one of each thing that has an id.
import { setTimeout } from "node:timers/promises";
import { PermanentError } from "agent-reach";
import { z } from "zod";

const outline = z.object({
  title: z.string(),
  get parts() {
    return z.array(outline).max(2).optional();
  },
});
const pair = {
  $schema: "http://json-schema.org/draft-07/schema#",
  $id: "https://example.com/pair",
  definitions: { count: { type: "integer", minimum: 0 } },
  type: "array",
  items: [{ $ref: "#/definitions/count" }, { type: "string" }],
  additionalItems: false,
};

const capabilities = {
  echo: (input) => input,
  "outline.check": { input: outline, output: outline, examples: [{ title: "One" }], handler: (input) => input },
  "翻译/pair": { input: pair, output: pair, handler: (input) => input },
  "report.print": { output: z.object({ file: z.file() }), handler: () => ({ file: new File(["1"], "report.txt") }) },
  "order.refuse": () => Promise.reject(new PermanentError("sold out", { code: "SOLD_OUT" })),
  "order.crash": () => Promise.reject(new Error("broken")),
};

/** The lists give away the ids of the tasks that ask, and a request for their results or events waits until they end. */
export const askingMs = 120_000;

/** Some of the routes are then refused. */
export const rights = { call: ["*"], answer: ["*"], read: ["*"], write: ["context"] };

/** Gives the values that requests should often use. */
export async function furnish(mesh) {
  await mesh.serve({ name: "worker", capabilities, drainOnSigterm: false });
  const ask = (_, task) => task.ask("How many?", { schema: { type: "integer" } });
  const asker = await mesh.serve({ name: "asker", capabilities: { ask }, drainOnSigterm: false });
  for (let asked = 0; asked < 3; asked++) await mesh.submit("ask", null, { totalTimeoutMs: askingMs });
  let questions = [];
  while (questions.length < 3) ({ questions } = await mesh.questions());
  // A call of it would wait for a person.
  await asker.close();
  await mesh.forgetCapability("ask");

  const tasks = await Promise.all(Object.keys(capabilities).map((name) => mesh.submit(name, null).catch(() => [])));
  const goal = await mesh.context.write({ type: "task_goal", content: "Count the ships" });
  const result = await mesh.context.write({ content: new File(["3"], "count.txt"), parents: [goal.id] });
  await mesh.board("fleet").set("ships", 3);
  await mesh.config.apply([{ name: "policy.yaml", text: "{ kind: Policy, capability: echo, priority: high }" }]);
  const refused = await mesh.submitMany(Array(40).fill({ capability: "order.refuse" }));
  await Promise.allSettled(refused.map((task) => task.result()));
  // It offers only what the worker does, so nothing waits when it has been drained.
  await mesh.serve({ name: "spare", capabilities: { echo: capabilities.echo }, drainOnSigterm: false });
  const spareIds = (await mesh.agents({ name: "spare" })).map(({ id }) => id);
  return {
    letters: refused.map(({ id }) => id),
    instances: spareIds,
    projects: ["fleet"],
    keys: ["ships"],
    capabilities: Object.keys(capabilities),
    tasks: tasks.flat().map(({ id }) => id),
    entries: [goal.id, result.id],
    questions: questions.map(({ id }) => id),
    namespaces: ["default"],
    preferences: ["wait=0", "wait=5", "respond-async"],
    options: [
      {},
      { priority: "high", labels: { a: "b" } },
      { maxAttempts: 1 },
      { delayMs: 100, totalTimeoutMs: 1 },
      { dependsOn: ["none"] },
    ].map((options) => JSON.stringify(options)),
  };
}

/** Requests pause everything and drain the worker, whose id the lists give away. Every later call would then wait. */
export async function keepWorking(mesh, signal) {
  while (!signal.aborted) {
    for (const { target } of await mesh.pauses()) await mesh.resume(target);
    const workers = await mesh.agents({ name: "worker", status: ["idle", "busy"] });
    if (workers.length === 0) await mesh.serve({ name: "worker", capabilities, drainOnSigterm: false });
    await setTimeout(100);
  }
}
