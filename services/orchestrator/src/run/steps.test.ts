import { encodeConfig, readFiles } from "@agent-reach/config";
import { policiesOf } from "@agent-reach/config/in-force";
import { JsonText, upstream } from "@agent-reach/sdk/verbatim";
import { expect, test } from "vitest";
import { runWorkflow } from "./run.ts";

const text = `
kind: Workflow
name: flow
steps:
  z: { call: work, session: "chat-\${{ input }}" }
  a: { call: work, needs: z }
  note: { value: 1 }
  join: { call: work, needs: [a, z, note] }
  each: { call: work, needs: join, forEach: [1, 2] }
  paired: { call: work, needs: each, forEach: [1, 2] }
  sum: { call: work, needs: paired }
  alone: { call: work, needs: note }
`;

// What a task is submitted with shows only in the router's choices, so this task only notes it.
test("a call names its session, and the last call in the file that it needs", async () => {
  const [{ document }] = readFiles([{ name: "flow.yaml", text }]).documents.values();
  const submitted = {};
  const task = {
    id: "run",
    requestId: "run",
    attempt: 1,
    signal: new AbortController().signal,
    recall: async () => undefined,
    step: async (_, work) => new JsonText(JSON.stringify((await work()) ?? null)),
    async submit(_capability, _input, options) {
      submitted[options.key] = options[upstream]?.key ?? options.session;
      return { result: async () => new JsonText("null") };
    },
  };
  const workflow = policiesOf(encodeConfig([document])).workflows.get("flow");
  await runWorkflow(async () => workflow, new JsonText("7"), task, { checkOutput() {}, unparked: (wait) => wait });
  expect(submitted).toEqual({
    z: "chat-7",
    a: "z",
    join: "a",
    "each[0]": "join",
    "each[1]": "join",
    "paired[0]": "each[0]",
    "paired[1]": "each[1]",
    sum: "paired[1]",
    alone: undefined,
  });
});
