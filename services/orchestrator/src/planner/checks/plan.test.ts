import { readFiles } from "@agent-reach/config";
import { expect, test } from "vitest";
import { z } from "zod";
import { withoutThoughts } from "../reply.ts";
import { partsOfRequest, shortlist } from "../shortlist.ts";
import { judge } from "./plan.ts";

const $ = (expression: string) => `\${{ ${expression} }}`;
const story = z.object({ title: z.string(), words: z.int() });
const tree = { type: "object", properties: { n: { type: "integer" }, kids: { type: "array", items: { $ref: "#" } } } };
const offers = Object.entries({
  collect: { outputSchema: z.toJSONSchema(z.object({ stories: z.array(story), source: z.string().nullable() })) },
  write: {
    inputSchema: z.toJSONSchema(z.object({ text: z.string(), "tone/%": z.enum(["dry", "warm"]).optional() })),
    outputSchema: { type: "string" },
  },
  pay: {
    inputSchema: {
      $schema: "http://json-schema.org/draft-07/schema#",
      definitions: { sum: { type: "number", minimum: 1 } },
      anyOf: ["card", "iban"].map((way) => ({
        type: "object",
        required: [way, "sum"],
        properties: { [way]: { type: "string" }, sum: { $ref: "#/definitions/sum" } },
      })),
    },
  },
  climb: { inputSchema: tree, outputSchema: tree },
  anything: {},
}).map(([capability, schemas]) => ({ capability, description: "", examples: [], ...schemas }));

const brief = { text: "a request", offers, maxSteps: 4 };
const news = { id: "news", call: "collect" };
const after = (step, more = {}) => JSON.stringify({ steps: [news, { id: "b", ...step }], ...more });
const write = (input, more = {}) => after({ call: "write", input, ...more });
const eachStory = { forEach: $("steps.news.output.stories") };

test.each([
  ["a field that may be null", write({ text: $("steps.news.output.source"), "tone/%": "dry" })],
  ["an item's field", write({ text: $("item.title") }, eachStory)],
  ["a number within text", write({ text: `${$("index")}: ${$("item.words")}` }, eachStory)],
  ["a value that is computed", write({ text: $("steps.news.output.stories[0].title") })],
  ["one branch of a union", after({ call: "pay", input: { iban: $("steps.news.output.source"), sum: 2 } })],
  ["a schema that refers to itself", after({ call: "climb", input: { n: $("1 + 1"), kids: [{ kids: [{ n: 1 }] }] } })],
  ["fields left empty", write({ text: "" }, { forEach: null, if: "", needs: [] })],
  [
    "a condition, and an id with a hyphen",
    write({ text: "" }, { id: "b-2", if: "size(steps.news.output.stories) > 0" }),
  ],
  ["steps by name, as a file has them", JSON.stringify({ kind: "Workflow", steps: { a: { call: "anything" } } })],
  ["prose with braces of its own", `Use {"x" or {"y": 1}. ${after({ call: "anything", input: '}"{' })} Done }`],
])("%s is accepted, as a file that reads back the same", (_, reply) => {
  const verdict = judge(reply, brief);
  expect(verdict).toHaveProperty("plan");
  const { problems, documents } = readFiles([{ name: "plan.yaml", text: verdict.plan.yaml }]);
  expect(problems).toEqual([]);
  expect([...documents.values()][0].document.spec.steps.map(({ call }) => call)).toEqual(
    verdict.workflow.steps.map(({ action }) => action.capability),
  );
});

test.each([
  ["I would rather not.", "no JSON object"],
  ['{"steps": [{"id": "a", "call": "collect"},]}', "not valid JSON"],
  [`Not ${after({ call: "anything" })} but {"steps": [{"id": "a",}]}`, "not valid JSON"],
  [`{"steps": [{"id": "a", "call": "anything", "input": ${after({ call: "anything" })}},]}`, "not valid JSON"],
  ['{"steps": []}', "one step or more"],
  ['{"steps": ["collect"]}', 'step number 1 must be an object whose "id"'],
  [`{"steps": [{"id": "a", "call": "anything", "input": ${"[".repeat(20_000)}${"]".repeat(20_000)}}]}`, "too deeply"],
  [after({ id: "news", call: "collect" }), "the same id"],
  [after({ id: "~plan", call: "collect" }), 'a step is named "~plan"'],
  [after({ call: "wrote" }), 'did you mean "write"?'],
  [after({ call: $("steps.news.output.source") }), "not among the capabilities"],
  [after({ call: "anything" }, { impossible: "the rest" }), 'either "steps"'],
  [after({ call: "anything" }, { output: "42 stories" }), "the output reads no step"],
  [
    after({ call: "anything" }, { output: $("steps.news.output.items") }),
    'the output: steps.news.output has no "items"',
  ],
  [after({ call: "anything", input: $("steps.c.output") }), 'step "b": in'],
  [after({ call: "anything", input: $("steps.news.output +") }), "is wrong"],
  [after({ call: "anything", input: $("input.topic") }), 'a plan has no "input"'],
  [
    JSON.stringify({
      steps: [
        { ...news, needs: ["b"] },
        { id: "b", call: "anything", input: $("steps.news.output") },
      ],
    }),
    "cycle",
  ],
  [JSON.stringify({ steps: [..."abcde"].map((id) => ({ ...news, id })) }), "5 steps, and the limit is 4"],
  [write(undefined), "input must be object"],
  [write({ text: 1 }), "input.text must be string"],
  [write({ text: "steps.news.output.source" }), "looks like an expression"],
  [write({ "tone/%": $("'dry'") }), "input.text is required"],
  [write({ text: $("'a'"), "tone/%": "cold" }), 'must be one of ["dry","warm"]'],
  [write({ text: $("'a'"), more: 1 }), "input.more is not allowed"],
  [write({ text: $("steps.news.output.stories") }), "input.text must be a string, and"],
  [write({ text: $("item.words") }, eachStory), "gives an integer"],
  [write({ text: $("item.text") }, eachStory), 'item has no "text"; it is an object with title, words'],
  [write($("item"), eachStory), "input must be an object with text"],
  [write({ text: "" }, { forEach: $("steps.news.output") }), "forEach must be an array"],
  [write({ text: "" }, { if: "steps.news.output.fresh" }), 'has no "fresh"'],
  [after({ call: "write", input: { text: "" }, ...eachStory }, { output: $("steps.b.output.text") }), "it is an array"],
  [after({ call: "pay", input: { iban: $("'x'"), sum: 0 } }), "input.sum must be >= 1"],
  [after({ call: "climb", input: { n: $("1"), kids: [{ kids: [{ n: "one" }] }] } }), "input.kids[0].kids[0].n must be"],
])("broken plan %# is refused", (reply, problem) => {
  expect(judge(reply, brief).problems.join("\n")).toContain(problem);
});

test("nothing that could widen or outlast a run is taken, though a file could have it", () => {
  const beside = {
    onComplete: "pay",
    fallback: { call: "pay" },
    compensate: { call: "pay" },
    allow: ["*"],
    context: "an-entry",
    project: "other",
    priority: "high",
    idempotencyKey: "k",
    dependsOn: ["a-task"],
  };
  const above = { schedule: { cron: "* * * * *" }, notice: { topic: "t" } };
  for (const [field, value] of Object.entries(beside)) {
    expect(judge(after({ call: "anything", [field]: value }), brief).problems).toEqual([
      expect.stringContaining(field),
    ]);
  }
  for (const [field, value] of Object.entries(above)) {
    expect(judge(after({ call: "anything" }, { [field]: value }), brief).problems).toEqual([
      expect.stringContaining(field),
    ]);
  }
});

test("like fields are compiled once, and past a ration of unlike ones the router is left to judge", () => {
  const verdictWith = (schemaAt) => {
    const fields = (of) => Object.fromEntries(Array.from({ length: 150 }, (_, at) => [`f${at}`, of(at)]));
    const wide = { capability: "wide", inputSchema: { type: "object", properties: fields(schemaAt) } };
    const steps = [{ id: "a", call: "wide", input: { ...fields(() => "v"), f0: $("'v'"), f149: 1 } }];
    return judge(JSON.stringify({ steps }), { ...brief, offers: [wide] });
  };
  expect(verdictWith(() => ({ type: "string" })).problems).toEqual(['step "a": input.f149 must be string']);
  expect(verdictWith((at) => ({ type: "string", description: `${at}`.repeat(5000) }))).toHaveProperty("plan");
});

test("a written list counts against the budget by its items", () => {
  const reply = after({ call: "anything", forEach: [1, 2, 3] });
  expect(judge(reply, { ...brief, maxTasks: 3 }).problems).toEqual([
    "the plan makes 4 calls, and the budget has room for 3",
  ]);
  expect(judge(reply, { ...brief, maxTasks: 4 })).toHaveProperty("plan");
});

test("every digit of a plan is kept, and a request stays text", () => {
  const text = `"${$("run.id")}"\nschedule: 收集`;
  const { plan, workflow } = judge('{"steps":[{"id":"a","call":"anything","input":[18446744073709551617,1.0]}]}', {
    ...brief,
    text,
  });
  expect(plan.yaml).toContain("[18446744073709551617,1.0]");
  expect([workflow.description, workflow.schedule]).toEqual([text, undefined]);
});

test("a model's thoughts are dropped, also unopened or unfinished ones, and a plan's own text is not", () => {
  const plan = '{"input": "</think>"}';
  const replies = [`<think>{"a"}</think>${plan}`, `hm</think>${plan}`, plan, `<think>${after({})}`];
  expect(replies.map(withoutThoughts)).toEqual([plan, plan, plan, ""]);
});

test("each part of a request has its best capabilities offered, however many fit the others", async () => {
  expect(partsOfRequest("call text.clean on 1,5 kg")).toEqual([]);
  expect(partsOfRequest("收集新闻，然后翻译并发送")).toEqual(["收集新闻", "翻译", "发送"]);
  expect(partsOfRequest("a, ".repeat(100))).toHaveLength(8);
  const find = async (query, { limit }) =>
    Array.from({ length: limit }, (_, at) => ({ capability: `${query[0]}${at}` }));
  const names = (await shortlist({ find }, "gather it, then mail it and file it")).map(({ capability }) => capability);
  expect([names.length, ...names.slice(0, 4)]).toEqual([16, "g0", "m0", "f0", "g1"]);
});
