// What the MCP conformance suite expects a server to have, as an ordinary agent and ordinary context entries.
import { setTimeout as sleep } from "node:timers/promises";
import { PermanentError } from "agent-reach";

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const text = { type: "string" };
const form = (name, type = "string") => object({ [name]: { type } }, { required: [name] });
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const options = ["option1", "option2", "option3"];

// The suite opens neither, so each is only its format's first bytes.
const image = () => new File([Buffer.from("89504e470d0a1a0a", "hex")], "dot.png", { type: "image/png" });
const sound = () => new File(["RIFF"], "beep.wav", { type: "audio/wav" });
const note = () => new File(["A note."], "note.txt", { type: "text/plain" });

/** The gateway gives a task in place of a result after half a second. */
const outlastHandOver = (task) => sleep(1000, undefined, { signal: task.signal });

const asking = (schema, key) => async (_input, task) => (await task.ask("Please fill this in.", { schema, key })).value;

const tools = {
  test_simple_text: () => "This is a simple text response for testing.",
  test_image_content: image,
  test_audio_content: sound,
  test_embedded_resource: note,
  test_multiple_content_types: () => ["Multiple content types:", image(), note()],
  test_error_handling() {
    throw new PermanentError("This tool intentionally returns an error for testing");
  },
  async test_tool_with_progress(_input, task) {
    for (const progress of [0, 50, 100]) {
      task.progress({ progress, total: 100 });
      await sleep(50);
    }
    return "done";
  },
  test_logging_tool: () => "done",
  test_custom_header: { input: object({ region: { ...text, "x-mcp-header": "Region" } }), handler: (input) => input },
  json_schema_2020_12_tool: {
    input: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      $defs: { address: { $anchor: "addressDef", ...object({ street: text, city: text }) } },
      ...object({ name: text, address: { $ref: "#/$defs/address" }, contactMethod: text, phone: text, email: text }),
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
      // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false,
    },
    handler: (input) => input,
  },
};

const questions = {
  test_elicitation: asking(object({ username: text, email: text }, { required: ["username", "email"] })),
  test_elicitation_sep1034_defaults: asking(
    object({
      name: { ...text, default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { ...text, enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  ),
  test_elicitation_sep1330_enums: asking(
    object({
      untitledSingle: { ...text, enum: options },
      titledSingle: { ...text, oneOf: titled("value1", "value2") },
      legacyEnum: { ...text, enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
      untitledMulti: { type: "array", items: { ...text, enum: options } },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2") } },
    }),
  ),
  test_streaming_elicitation: asking(form("name")),
  test_input_required_result_elicitation: asking(form("name"), "user_name"),
  test_input_required_result_tampered_state: asking(form("ok", "boolean")),
  async test_input_required_result_request_state(input, task) {
    await asking(form("ok", "boolean"))(input, task);
    return "state-ok";
  },
  test_input_required_result_multi_round: async (input, task) => [
    await asking(form("name"))(input, task),
    await asking(form("color"))(input, task),
  ],
};

const tasks = {
  greet: ({ name }) => `Hello, ${name}!`,
  slow_compute: ({ seconds = 0 }, task) => sleep(1000 * seconds, "computed", { signal: task.signal }),
  async failing_job(_input, task) {
    await outlastHandOver(task);
    throw new PermanentError("the job failed");
  },
  protocol_error_job: { output: { type: "number" }, handler: (_input, task) => outlastHandOver(task) },
  async confirm_delete(input, task) {
    await outlastHandOver(task);
    return asking(form("confirm", "boolean"))(input, task);
  },
  async multi_input(input, task) {
    await outlastHandOver(task);
    return Promise.all([asking(form("name"))(input, task), asking(form("confirm", "boolean"))(input, task)]);
  },
  async test_tool_with_task(input, task) {
    const { name } = await asking(form("name"))(input, task);
    await outlastHandOver(task);
    return `Hello, ${name}!`;
  },
};

export async function serveFixtures(mesh) {
  let changes = 0;
  const capabilities = {
    ...tools,
    ...questions,
    ...tasks,
    test_trigger_tool_change: () =>
      agent.update({ capabilities: { ...capabilities, [`test_added_${++changes}`]: () => null } }),
  };
  const agent = await mesh.serve({ name: "fixtures", concurrency: 100, capabilities });
  const contents = {
    "test://static-text": "This is the content of the static text resource.",
    "test://static-binary": image(),
    "test://template/123/data": { id: "123" },
  };
  for (const [uri, content] of Object.entries(contents)) {
    await mesh.context.write({ type: "artifact", content, tags: [uri] });
  }
}
