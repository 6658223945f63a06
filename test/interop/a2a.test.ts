// The official A2A clients of both languages hold the same conversation with an agent that knows nothing of A2A.
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { z } from "zod";
import { pythonEnv } from "../../scripts/python-env.mjs";
import { clientOf, message, saidBy } from "../gateway/a2a/client.ts";
import { useGateway } from "../gateway/scene.ts";
import { outputOf } from "../support/processes.ts";

const scene = useGateway({ auth: true });
const bindings = ["JSONRPC", "HTTP+JSON"];
const expected = {
  sum: [{ sum: 3 }],
  question: "Your name?",
  words: ["Hello, ", "Ada", ""],
  states: ["TASK_STATE_COMPLETED", "TASK_STATE_CANCELED"],
};

async function partner(context) {
  const { admin, as } = await scene.namespace(context);
  const capabilities = {
    "math.add": { input: z.object({ a: z.int(), b: z.int() }), handler: ({ a, b }) => ({ sum: a + b }) },
    async 问候({ text }, task) {
      const { value: name } = await task.ask("Your name?");
      task.emit(`${text}, `);
      task.emit(name);
      return `${text}, ${name}`;
    },
  };
  await admin.serve({ name: "host", capabilities });
  return as("partner", { call: ["*"], answer: ["*"] });
}

async function all(events) {
  const found = [];
  for await (const event of events) found.push(event);
  return found;
}

test.for(bindings)("TypeScript's client, over %s", async (binding, context) => {
  const who = await partner(context);
  const [adder, greeter] = await Promise.all(
    ["math.add", "问候"].map((name) => clientOf(who, scene.url, name, binding)),
  );
  const asked = await all(greeter.stream("Hello"));
  const taskId = asked[0].task.id;
  const answered = await all(greeter.stream(message("Ada", { taskId })));
  const ended = [await greeter.get(taskId), await greeter.cancel((await greeter.send("Bye")).id)];
  expect({
    sum: (await adder.send([{ data: { a: 1, b: 2 } }])).artifacts[0].parts.map(({ data }) => data),
    question: saidBy(asked.at(-1).statusUpdate),
    words: answered.flatMap(({ artifactUpdate }) => artifactUpdate?.artifact.parts[0].text ?? []),
    states: ended.map(({ status }) => status.state),
  }).toEqual(expected);
});

test("Python's client, over both", { timeout: 600_000 }, async (context) => {
  const [{ issued }, { python }] = await Promise.all([partner(context), pythonEnv()]);
  const script = fileURLToPath(new URL("a2a_client.py", import.meta.url));
  const printed = await outputOf(python, [script, scene.url, ...bindings], { env: { REACH_TOKEN: issued.token } });
  expect(JSON.parse(printed)).toEqual({ JSONRPC: expected, "HTTP+JSON": expected });
});
