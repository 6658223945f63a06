import { CapabilitySchema } from "@agent-reach/protocol/registry";
import { create } from "@bufbuild/protobuf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Finder } from "./finder.ts";

const offer = (name, description = "", examples = []) =>
  create(CapabilitySchema, { name, description, examplesJson: examples.map((example) => JSON.stringify(example)) });
const lexical = () => new Finder({ registry: { unary: async () => ({ hasModel: false }) } });
const find = async (query, among = catalog, finder = lexical(), limit = 0) =>
  (await finder.find(query, limit, among)).matches.map(({ capability, score }) => ({ name: capability.name, score }));
const namesOf = async (...args) => (await find(...args)).map(({ name }) => name);

const catalog = [
  offer("parcel.track", "Tells where a shipment is", ["has my package been delivered"]),
  offer("docs.parsePDFFile"),
  offer("send_sms_message"),
  offer("issue.open", "Opens an issue on GitHub"),
  offer("text.summarize", "Makes a long text short"),
  offer("crm.lookup", "", [{ vatNumber: "DE123", city: "Köln" }]),
  offer("weather", "查询城市未来几天的天气预报"),
  offer("发票.开具", "为订单开具增值税发票", ["给客户开一张票"]),
  offer("slides", "把Markdown转换成PPT演示文稿"),
];

test.each([
  ["Where is my PARCEL?", "parcel.track"],
  ["deliveries of packages", "parcel.track"],
  ["parse a pdf", "docs.parsePDFFile"],
  ["sendSms", "send_sms_message"],
  ["github", "issue.open"],
  ["give me a summary", "text.summarize"],
  ["vat number in koln", "crm.lookup"],
  ["明天北京的天气怎么样？", "weather"],
  ["帮我开发票", "发票.开具"],
  ["做一个ＰＰＴ", "slides"],
  ["markdown 转演示文稿 please", "slides"],
])("%j finds %j", async (query, name) => {
  expect((await namesOf(query))[0]).toBe(name);
});

test.each([
  "asdf qwer",
  "what is the",
  "can you help me, please?",
  "请帮我一下",
  "?!",
  "bake sourdough bread",
  "make chocolate cake batter",
  "怎么给山羊修蹄子",
  "每天跑步",
])("%j finds nothing", async (query) => {
  expect(await find(query)).toEqual([]);
});

test("a score rises with the share of the request that is met, and a capability's own name scores 1", async () => {
  const queries = ["parcel.track", "track a parcel", "track a submarine", "track a yellow toy submarine"];
  const scores = await Promise.all(queries.map(async (query) => (await find(query))[0].score));
  expect(scores[0]).toBe(1);
  expect(scores).toEqual([...new Set(scores)].sort((a, b) => b - a));
});

test("a word that all have still finds them, up to the limit and in their order", async () => {
  const all = Array.from({ length: 300 }, (_, i) => offer(`order.n${i}`, "Handles an order"));
  expect(await namesOf("order", all)).toEqual(all.slice(0, 5).map(({ name }) => name));
  expect(await find("order", all, lexical(), 1000)).toHaveLength(100);
  expect(await find("order", all.slice(0, 1))).toHaveLength(1);
});

test("stuffed texts do not win, and only their start is read", async () => {
  const words = "track parcel shipment summarize text open issue github parse pdf send sms message ";
  const spam = offer(
    "best",
    `${words.repeat(1000)} zebra`,
    [...Array(2000).keys()].map((i) => `${words} n${i}`),
  );
  for (const query of ["track a shipment", "summarize a text", "open a github issue", "parse pdf", "send an sms"]) {
    expect(await namesOf(query, [spam, ...catalog])).toEqual([...(await namesOf(query)), "best"]);
  }
  expect(await namesOf("n31", [spam])).toEqual(["best"]);
  expect(await namesOf("zebra n32", [spam])).toEqual([]);
});

test("a long description is found by one word, among short ones", async () => {
  const long = offer("long", `${[...Array(300).keys()].map((i) => `w${i}`).join(" ")} zebra`);
  expect(await namesOf("zebra", [...catalog, long])).toEqual(["long"]);
});

test("scores are above 0 and at most 1, and what else is indexed does not move them", async () => {
  const text = fc.array(fc.constantFrom(..."cart carton cartoon order orders the 天气 天 气温 x1 😀".split(" ")));
  const texts = fc.array(
    text.map((words) => words.join(" ")),
    { minLength: 3 },
  );
  const property = fc.asyncProperty(texts, texts, async ([query, ...own], others) => {
    const [mine, theirs] = [own, others].map((all) => all.map((words, i) => offer(`c${i}`, words, [all[0]])));
    const shared = lexical();
    await find(query, theirs, shared);
    const alone = await find(query, mine);
    expect(await find(query, mine, shared)).toEqual(alone);
    expect(alone.filter(({ score }) => !(score > 0 && score <= 1))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test("indexing lets other work run", async () => {
  const many = Array.from({ length: 100 }, (_, i) => offer(`c${i}`, "天气预报 words ".repeat(200)));
  let ran = false;
  setImmediate(() => (ran = true));
  await find("words", many);
  expect(ran).toBe(true);
});
