// Finding by intent on a whole mesh, whose embedding model is a scripted endpoint.
import { randomUUID } from "node:crypto";
import { Channel } from "@agent-reach/protocol";
import { CatalogService } from "@agent-reach/protocol/catalog";
import { connect } from "agent-reach";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startEmbeddingEndpoint } from "../support/embedding-endpoint.ts";
import { startTestMesh } from "../support/mesh.ts";
import { gate } from "../support/two-routers.ts";

const adminToken = randomUUID();
const apiKey = `sk-${randomUUID()}`;
const offer = (description, examples?) => ({ description, examples, handler: () => null });
const shop = {
  "shipment.track": offer("Tells where a shipment is", ["has it been delivered yet"]),
  "order.refund": offer("Gives a customer's money back"),
  "text.translate": offer("Translates text"),
};
const namesOf = ({ matches }) => matches.map(({ capability }) => capability.name);

let endpoint: Awaited<ReturnType<typeof startEmbeddingEndpoint>>;
let mesh: Awaited<ReturnType<typeof startTestMesh>>;
beforeAll(async () => {
  endpoint = await startEmbeddingEndpoint();
  const model = { REACH_EMBEDDING_URL: endpoint.url, REACH_EMBEDDING_MODEL: "tiny", REACH_EMBEDDING_API_KEY: apiKey };
  mesh = await startTestMesh({ env: { REACH_ADMIN_TOKEN: adminToken, ...model } });
});
afterAll(async () => {
  await mesh?.close();
  await endpoint?.close();
});

async function scene(capabilities = shop) {
  const namespace = randomUUID();
  const admin = await connect({ url: mesh.urls, token: adminToken, namespace });
  onTestFinished(() => admin.close({ timeoutMs: 0 }));
  onTestFinished(() => {
    endpoint.intercept = undefined;
  });
  const agent = await admin.serve({ name: "shop", capabilities });
  function finder(token: string, identity: string) {
    const channel = new Channel("the router", mesh.urls[0], { token: () => token });
    onTestFinished(() => channel.close());
    const ask = (query, more = {}) =>
      channel.unary(CatalogService.method.findCallable, { query, ...more }, { principal: { namespace, identity } });
    /** Once the model has had its whole say. */
    const find = async (query, more = {}) => {
      let found: Awaited<ReturnType<typeof ask>>;
      await expect.poll(async () => (found = await ask(query, more))).toMatchObject({ hybrid: true, warning: "" });
      return found;
    };
    return { ask, find };
  }
  const as = async (identity, rights) => finder((await admin.tokens.create(identity, rights)).token, identity);
  return { admin, agent, as, ...finder(adminToken, "admin") };
}

test("a model finds what shares no word with the request, and nothing for an unrelated one", async () => {
  const { find, ask } = await scene();
  expect(namesOf(await find("my package is late"))).toEqual(["shipment.track"]);
  expect(namesOf(await find("我的快递到哪了"))).toEqual(["shipment.track"]);
  // This model knows nothing of translating, and the word decides.
  expect(namesOf(await find("translate"))).toEqual(["text.translate"]);
  for (const query of ["asdf qwer", "do I need an umbrella"]) expect(namesOf(await find(query))).toEqual([]);
  expect(await ask("what is the")).toMatchObject({ matches: [], warning: "" });
  expect(endpoint.requests.at(-1)).toEqual({
    path: "/v1/embeddings",
    authorization: `Bearer ${apiKey}`,
    model: "tiny",
  });
  await expect(ask(" \n")).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
  await expect(ask("快".repeat(2731))).rejects.toMatchObject({ reason: "TOO_LARGE" });
});

test("a caller finds only what it may call, and nothing else moves its scores", async () => {
  const { admin, as } = await scene();
  const clerk = await as("clerk", { call: ["shipment.*", "order.*"] });
  const query = "refund the shipment of a customer";
  const before = await clerk.find(query);
  expect(namesOf(before).sort()).toEqual(["order.refund", "shipment.track"]);

  await admin.config.apply([{ name: "p.yaml", text: "kind: Policy\ncapability: order.vip\ncallers: [boss]" }]);
  const capabilities = { "vault.refund": offer("Refund a shipment in secret"), "order.vip": offer("Refund shipments") };
  await admin.serve({ name: "vault", capabilities });
  const boss = await as("boss", { call: ["*"] });
  expect(namesOf(await boss.find(query))).toEqual(expect.arrayContaining(Object.keys(capabilities)));
  expect(await clerk.find(query)).toEqual(before);
  expect(namesOf(await clerk.find("vault.refund"))).toEqual(["order.refund"]);
  expect(namesOf(await clerk.find(query, { filter: { except: ["order.*"] } }))).toEqual(["shipment.track"]);
  expect((await (await as("worker", { serve: ["a"] })).ask(query)).matches).toEqual([]);
});

test("workflows and actions are found by their examples, and a new card by its new words", async () => {
  const { admin, agent, find } = await scene();
  const text = `
kind: Workflow
name: morning
examples: ["will it rain, or not?"]
steps: { one: { call: text.translate } }
---
kind: Action
name: crm.lookup
examples: [{ vat_number: DE123 }]
http: { url: "${endpoint.url}" }`;
  await admin.config.apply([{ name: "c.yaml", text }]);
  expect((await find("umbrella")).matches).toMatchObject([
    { capability: { name: "morning", examplesJson: ['"will it rain, or not?"'] } },
  ]);
  expect(namesOf(await find("VAT number"))).toEqual(["crm.lookup"]);
  await agent.update({ capabilities: { ...shop, "text.translate": offer("Speaks Swahili") } });
  expect(namesOf(await find("swahili"))).toEqual(["text.translate"]);
});

test.skipIf(process.env.REACH_TEST_DRIVERS === "cluster")("of large matches, the best that fit come", async () => {
  const { admin, ask } = await scene();
  const input = { type: "object", description: "x".repeat(900_000) };
  for (const name of "abcde") {
    await admin.serve({ name, capabilities: { [`polish.${name}`]: { ...offer("Polishes gems"), input } } });
  }
  const { matches, warning } = await ask("polish gems");
  expect([matches.length, warning]).toEqual([3, expect.stringContaining("only the best 3 of 5")]);
});

test("a text is embedded once, unasked, and words go on while the registry is away", async () => {
  const description = `Tells where a parcel is ${randomUUID()}`;
  const times = () => endpoint.texts.filter((text) => text.includes(description)).length;
  const { find, ask, admin } = await scene({ where: offer(description) });
  await expect.poll(times).toBe(1);
  const before = await find("package");
  await admin.serve({ name: "other", capabilities: { where: offer(description, ["one more example"]) } });
  await find("package");

  await mesh.stopRegistry();
  onTestFinished(() => mesh.startRegistry());
  const away = await ask("parcel");
  expect(away).toMatchObject({ hybrid: false, warning: expect.stringContaining("the registry") });
  expect(namesOf(away)).toEqual(["where"]);
  await mesh.startRegistry();
  expect(namesOf(await find("package"))).toEqual(namesOf(before));
  expect(times()).toBe(1);
});

test("another model under the same name has all its vectors made anew", async () => {
  const { find } = await scene();
  await find("package");
  await mesh.stopRegistry();
  endpoint.edition = 2;
  await mesh.startRegistry();
  expect(namesOf(await find("package"))).toEqual(["shipment.track"]);
});

test.for([
  [{ status: 401, body: `Incorrect API key: ${apiKey}` }, "HTTP 401; check REACH_EMBEDDING_API_KEY"],
  [{ status: 200, body: `<html>${apiKey}` }, "not a vector for each text"],
  [{ status: 200, body: '{"data":[{"embedding":[1,null]}]}' }, "not a vector for each text"],
])("an endpoint that fails leaves words and a warning, until it recovers (%#)", async ([reply, cause]) => {
  const { find, ask } = await scene();
  await find("package");
  endpoint.intercept = () => reply;
  const found = await ask("track a shipment");
  expect(namesOf(found)).toEqual(["shipment.track"]);
  expect(found).toMatchObject({ hybrid: false, warning: expect.stringContaining(cause) });
  expect(found.warning).not.toContain(apiKey);
  endpoint.intercept = undefined;
  expect(namesOf(await find("a lost package"))).toEqual(["shipment.track"]);
});

test("the doctor asks the model, and warns while it fails", async () => {
  const { admin } = await scene();
  const findings = async () => (await admin.doctor()).filter(({ check }) => check === "embedding");
  endpoint.intercept = () => ({ status: 401 });
  await expect.poll(findings).toMatchObject([{ level: "warning", message: expect.stringContaining("HTTP 401") }]);
  endpoint.intercept = undefined;
  await expect.poll(findings).toMatchObject([{ level: "ok" }]);
});

test("a text that the model refuses holds up no other, and only those who may call it hear of it", async () => {
  endpoint.intercept = (texts) => texts.some((text) => text.includes("poison")) && { status: 400 };
  const { ask, as } = await scene({ bad: offer("Mixes poison"), ...shop });
  await expect
    .poll(async () => (await ask("package")).warning)
    .toMatch(/^1 of 4 capabilities .* failed on their texts/);
  expect(namesOf(await ask("package"))).toEqual(["shipment.track"]);
  expect(namesOf(await ask("mix"))).toEqual(["bad"]);
  await (await as("clerk", { call: ["shipment.*"] })).find("package");
});

test.skipIf(process.env.REACH_TEST_DRIVERS === "cluster")("an endpoint that hangs is not waited for", async () => {
  const { find, ask } = await scene();
  await find("package");
  const answer = gate();
  endpoint.intercept = () => answer.opened;
  const found = await ask("refund it");
  answer.open();
  expect(found).toMatchObject({ hybrid: false, warning: expect.stringContaining("took over 3 s") });
  expect(namesOf(found)).toEqual(["order.refund"]);
  await find("refund it");
});
